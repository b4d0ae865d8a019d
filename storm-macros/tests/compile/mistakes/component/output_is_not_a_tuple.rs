#[path = "../../parts.rs"]
mod parts;
use parts::*;

struct Plain;

#[derive(Clone)]
struct Trim;

#[bolt]
impl Trim {
    fn execute(&mut self, _: Word, _out: &mut Out<Plain>) {}
}

fn main() {
    let _ = topology! {
        spout words = Words;
        bolt trim = Trim;
        bolt count = Count;
        words => trim by shuffle;
        trim => count by fields(word);
    };
}
