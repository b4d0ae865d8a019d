#[path = "../../parts.rs"]
mod parts;
use parts::*;

struct Lines;

fn main() {
    let _ = topology! {
        spout lines = Lines;
        bolt count = Count;
        lines => count by fields(word);
    };
}
