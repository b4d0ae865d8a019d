#[path = "../../parts.rs"]
mod parts;
use parts::*;

struct Trim;

fn main() {
    let _ = topology! {
        spout words = Words;
        bolt trim = Trim;
        bolt count = Count;
        words => trim by shuffle;
        trim => count by fields(word);
    };
}
