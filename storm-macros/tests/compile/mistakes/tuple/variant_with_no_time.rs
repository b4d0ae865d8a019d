use storm_core::Timestamp;
use storm_macros::tuple;

#[tuple]
enum Event {
    Click(#[time] Timestamp),
    View(Timestamp),
}

fn main() {}
