use storm_stream::Stream;

struct Point(u64);

fn chain(numbers: Stream<u64>) {
    numbers.map(Point).shuffle().discard();
}

fn main() {}
