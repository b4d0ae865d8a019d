#[path = "../../parts.rs"]
mod parts;
use parts::*;

fn main() {
    let _ = topology! {
        spout sentences = Sentences;
        bolt count = Count;
        sentences => count by shuffle;
    };
}
