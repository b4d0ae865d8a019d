#[path = "../../parts.rs"]
mod parts;
use parts::*;

fn main() {
    let _ = topology! {
        spout words = Words;
        bolt count(executors = 4, tasks = 2) = Count;
        words => count by shuffle;
    };
}
