use std::time::Duration;

use storm_core::Timestamp;
use storm_local::Reliable;
use storm_macros::{topology, tuple};
use storm_stream::Window;

#[tuple]
struct Payment { card: String, cents: u64, #[time] at: Timestamp }

fn main() {
    let minute = Duration::from_secs(60);
    topology! {
        spout payments(disorder = minute) = Reliable::iter(Vec::<Payment>::new());
        bolt spend = Window::session(minute).fold(0, |sum: &mut u64, p: Payment| *sum += p.cents, |a: u64| a);
        payments => spend by fields(card);
    };
}
