#[path = "../../parts.rs"]
mod parts;
use parts::*;

fn main() {
    let _ = topology! {
        spout words = Words;
        bolt filter = Filter;
        words => filter by shuffle;
        filter => words by shuffle;
    };
}
