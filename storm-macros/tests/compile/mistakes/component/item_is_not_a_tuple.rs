#[path = "../../parts.rs"]
mod parts;
use parts::*;

#[derive(Clone, Debug)]
struct Plain;

#[derive(Clone)]
struct Read;

#[bolt]
impl Read {
    fn execute(&mut self, _: (u8, Vec<Plain>)) {}
}

fn main() {}
