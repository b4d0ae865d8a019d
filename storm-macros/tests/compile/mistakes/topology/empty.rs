#[path = "../../parts.rs"]
mod parts;
use parts::*;

fn main() {
    let _ = topology! {};
}
