#[path = "../../parts.rs"]
mod parts;
use parts::*;

#[tuple]
struct Page<T>(T);

#[derive(Clone)]
struct Read;

#[bolt]
impl Read {
    fn execute(&mut self, _: Page<std::ops::Range<u8>>) {}
}

fn main() {}
