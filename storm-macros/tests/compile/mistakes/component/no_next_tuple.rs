#[path = "../../parts.rs"]
mod parts;
use parts::*;

#[derive(Clone)]
struct Lines;

#[spout]
impl Lines {
    fn close(&mut self) {}
}

fn main() {
    let _ = topology! {
        spout lines = Lines;
        bolt count = Count;
        lines => count by fields(word);
    };
}
