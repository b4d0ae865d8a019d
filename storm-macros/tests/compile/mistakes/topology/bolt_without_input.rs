#[path = "../../parts.rs"]
mod parts;
use parts::*;

fn main() {
    let _ = topology! {
        spout words = Words;
        bolt count = Count;
        bolt filter = Filter;
        words => count by shuffle;
    };
}
