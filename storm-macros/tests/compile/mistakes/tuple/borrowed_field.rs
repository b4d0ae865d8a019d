#[path = "../../parts.rs"]
mod parts;
use parts::*;

#[tuple]
struct Login<'a> {
    #[redact]
    password: &'a str,
}

fn main() {}
