#[path = "../../parts.rs"]
mod parts;
use parts::*;

#[tuple]
fn login() {}

fn main() {}
