#[path = "../../parts.rs"]
mod parts;
use parts::*;

#[tuple]
struct Place {
    #[tuple(key)]
    name: String,
}

fn main() {}
