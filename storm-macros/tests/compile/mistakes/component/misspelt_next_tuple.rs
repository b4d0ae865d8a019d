#[path = "../../parts.rs"]
mod parts;
use parts::*;

#[derive(Clone)]
struct Lines;

#[spout]
impl Lines {
    fn nextTuple(&mut self, _out: &mut SpoutOut<Word, u64>) -> Next {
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
