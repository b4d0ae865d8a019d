#[path = "../../parts.rs"]
mod parts;
use parts::*;

#[tuple]
union Number {
    whole: u64,
    real: f64,
}

fn main() {}
