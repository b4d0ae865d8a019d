#[path = "../../parts.rs"]
mod parts;
use parts::*;

#[bolt]
#[derive(Clone)]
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
