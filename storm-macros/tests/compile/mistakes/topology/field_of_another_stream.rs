#[path = "../../parts.rs"]
mod parts;
use parts::*;

fn main() {
    let _ = topology! {
        spout words = Words;
        spout sentences = Sentences;
        bolt count = Count;
        sentences => _;
        words => count by fields(sentence);
    };
}
