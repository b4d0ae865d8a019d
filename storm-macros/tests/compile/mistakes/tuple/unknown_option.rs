#[path = "../../parts.rs"]
mod parts;
use parts::*;

#[tuple(keys)]
struct Login {
    #[redact]
    password: String,
}

#[derive(Clone)]
struct Show;

#[bolt]
impl Show {
    fn execute(&mut self, _: Login) {}
}

fn main() {}
