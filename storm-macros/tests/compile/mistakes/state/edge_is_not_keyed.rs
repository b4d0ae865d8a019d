#[path = "../../parts.rs"]
mod parts;
use parts::*;

#[derive(Clone)]
struct Tally;

#[bolt]
impl Tally {
    fn execute(&mut self, _: Word, _count: &mut State<String, u64>) {}
}

fn main() {
    let _ = topology! {
        spout words = Words;
        bolt tally = Tally;
        words => tally by shuffle;
    };
}
