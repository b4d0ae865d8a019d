#[path = "../../parts.rs"]
mod parts;
use parts::*;

#[derive(Clone)]
struct Trim;

#[bolt]
impl Trim {
    fn execute(&mut self, input: Word, out: &mut Out<Word>) {
        out.emit_anchored(&input, input.clone());
    }
}

fn main() {}
