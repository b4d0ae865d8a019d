#[path = "../../parts.rs"]
mod parts;
use parts::*;

fn main() {
    let _ = topology! {
        spout words = Words;
        bolt count(tick = 5) = Count;
        words => count by shuffle;
    };
}
