#[path = "../../parts.rs"]
mod parts;
use parts::*;

fn main() {
    let _ = topology! {
        spout words = Words;
        bolt count(executors = 0) = Count;
        words => count by shuffle;
    };
}
