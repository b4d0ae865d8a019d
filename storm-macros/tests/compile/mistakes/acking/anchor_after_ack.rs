#[path = "../../parts.rs"]
mod parts;
use parts::*;

#[derive(Clone)]
struct Trim;

#[bolt]
impl Trim {
    fn execute(&mut self, input: Tracked<Word>, out: &mut Out<Word>) {
        let word = Word::clone(&input);
        input.ack();
        out.emit_anchored([&input], word);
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
