#[path = "../../parts.rs"]
mod parts;
use parts::*;

fn main() {
    let _ = topology! {
        spout words = Words;
        bolt count(executor = 2) = Count;
        words => count by shuffle;
    };
}
