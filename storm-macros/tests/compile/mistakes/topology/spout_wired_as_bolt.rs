#[path = "../../parts.rs"]
mod parts;
use parts::*;

fn main() {
    let _ = topology! {
        spout words = Words;
        bolt more = Words;
        bolt count = Count;
        words => more by shuffle;
        more => count by fields(word);
    };
}
