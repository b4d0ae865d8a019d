#[path = "../../parts.rs"]
mod parts;
use parts::*;

fn main() {
    let _ = topology! {
        bolt words = Words;
        bolt count = Count;
        words => count by shuffle;
    };
}
