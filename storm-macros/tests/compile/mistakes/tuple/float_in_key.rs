#[path = "../../parts.rs"]
mod parts;
use parts::*;

#[tuple(key)]
struct Place {
    name: String,
    height: f64,
}

fn main() {}
