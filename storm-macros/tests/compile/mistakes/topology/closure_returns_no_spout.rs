#[path = "../../parts.rs"]
mod parts;
use parts::*;

fn main() {
    let _ = topology! {
        spout lines = |_| Count;
        bolt count = Count;
        lines => count by fields(word);
    };
}
