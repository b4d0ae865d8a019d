#[path = "../../parts.rs"]
mod parts;
use parts::*;

#[derive(Clone)]
struct Trim;

#[bolt]
impl Trim {
    pub fn process(&mut self, input: Word, out: &mut Out<Word>) {
        out.emit(input);
    }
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
