#[path = "../../parts.rs"]
mod parts;
use parts::*;

fn main() {
    let _ = topology! {
        spout words = Words;
        bolt count(max_pending = 10) = Count;
        words => count by shuffle;
    };
}
