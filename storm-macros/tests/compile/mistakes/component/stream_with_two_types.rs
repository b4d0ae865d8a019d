#[path = "../../parts.rs"]
mod parts;
use parts::*;

#[derive(Clone)]
struct Trim;

#[bolt]
impl Trim {
    fn execute(&mut self, input: Word, out: &mut Out<Word>) {
        out.emit(input);
    }

    fn tick(&mut self, _out: &mut Out<Sentence>) {}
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
