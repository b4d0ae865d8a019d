#[path = "../../parts.rs"]
mod parts;
use parts::*;

fn main() {
    let _ = topology! {
        spout words = Words;
        bolt filter = Filter;
        bolt count = Count;
        words => count by shuffle;
        words => filter by shuffle;
        feedback filter => count by shuffle;
    };
}
