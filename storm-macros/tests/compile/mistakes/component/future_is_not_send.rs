#[path = "../../parts.rs"]
mod parts;
use parts::*;

#[derive(Clone)]
struct Trim;

#[bolt]
impl Trim {
    async fn execute(&self, _: Word, _out: &mut Out<Word>) {
        let shared = std::rc::Rc::new(1);
        async {}.await;
        drop(shared);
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
