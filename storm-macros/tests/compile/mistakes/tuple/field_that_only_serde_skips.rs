#[path = "../../parts.rs"]
mod parts;
use parts::*;

#[tuple]
struct Timed {
    id: u64,
    #[serde(skip)]
    began: Option<std::time::Instant>,
}

fn main() {}
