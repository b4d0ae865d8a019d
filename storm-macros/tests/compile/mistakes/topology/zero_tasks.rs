#[path = "../../parts.rs"]
mod parts;
use parts::*;

fn main() {
    let _ = topology! {
        spout words = Words;
        bolt count(executors = 2, tasks = 0) = Count;
        words => count by shuffle;
    };
}
