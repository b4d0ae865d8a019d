#[path = "../../parts.rs"]
mod parts;
use parts::*;

#[derive(Clone)]
struct Trim;

#[bolt]
impl Trim {
    fn execute(&mut self, _: Word, _out: &mut Out<Word>, _: &mut Out<Word>) {}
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
