#[path = "../../parts.rs"]
mod parts;
use parts::*;

struct Handle;

#[derive(Clone)]
struct Tally;

#[bolt]
impl Tally {
    fn execute(&mut self, _: Word, _count: &mut State<String, Handle>) {}
}

fn main() {
    let _ = topology! {
        spout words = Words;
        bolt tally = Tally;
        words => tally by fields(word);
    };
}
