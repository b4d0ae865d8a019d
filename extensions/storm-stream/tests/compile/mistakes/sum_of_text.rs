use storm_stream::Stream;

fn chain(words: Stream<String>) {
    words.all().sum("sum", |word| word.clone()).discard();
}

fn main() {}
