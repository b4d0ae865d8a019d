#[path = "../../parts.rs"]
mod parts;
use parts::*;

#[derive(Clone)]
struct Tally;

#[spout]
impl Tally {
    fn next_tuple(&mut self, _at: &mut State<(), u64>, _out: &mut SpoutOut<Word>) -> Next {
        Next::Done
    }
}

fn main() {
    let _ = topology! {
        spout words = Tally;
        bolt tally = Count;
        words => tally by fields(word);
    };
}
