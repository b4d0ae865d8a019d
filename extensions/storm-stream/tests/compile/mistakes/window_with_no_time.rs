use std::time::Duration;

use storm_stream::{Stream, Window};

fn chain(numbers: Stream<u64>) {
    let _ = numbers.key_by(|number| *number).window(Window::tumbling(Duration::from_secs(1)));
}

fn main() {}
