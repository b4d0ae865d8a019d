#[path = "../../parts.rs"]
mod parts;
use parts::*;
use std::time::Duration;

fn main() {
    let _ = topology! {
        spout words = Words;
        bolt filter(tick = Duration::from_secs(1)) = Filter;
        words => filter by shuffle;
        filter.rejected => filter by shuffle;
    };
}
