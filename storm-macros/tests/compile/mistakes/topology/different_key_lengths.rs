#[path = "../../parts.rs"]
mod parts;
use parts::*;

fn main() {
    let _ = topology! {
        spout words = Words;
        bolt filter = Filter;
        bolt count = Count;
        words => filter by shuffle;
        words => count by fields(word);
        filter => count by fields(word, length);
    };
}
