use storm_macros::bolt;
use storm_stream::Stream;

#[derive(Clone)]
struct Print;

#[bolt]
impl Print {
    fn execute(&mut self, _line: String) {}
}

fn chain(numbers: Stream<u64>) {
    numbers.sink("print", Print);
}

fn main() {}
