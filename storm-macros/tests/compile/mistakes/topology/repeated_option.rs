#[path = "../../parts.rs"]
mod parts;
use parts::*;

fn main() {
    let _ = topology! {
        spout words = Words;
        bolt count(tasks = 2, tasks = 3) = Count;
        words => count by shuffle;
    };
}
