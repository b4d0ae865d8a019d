#[path = "../../parts.rs"]
mod parts;
use parts::*;

struct Plain;

#[derive(Clone)]
struct Lines;

#[spout]
impl Lines {
    fn next_tuple(&mut self, _out: &mut SpoutOut<Plain, u64>) -> Next {
        Next::Done
    }
}

fn main() {
    let _ = topology! {
        spout lines = Lines;
        bolt count = Count;
        lines => count by fields(word);
    };
}
