#[path = "../../parts.rs"]
mod parts;
use parts::*;

fn main() {
    let _ = topology! {
        spout words = Words;
        bolt trim = |_| Words;
        bolt count = Count;
        words => trim by shuffle;
        trim => count by fields(word);
    };
}
