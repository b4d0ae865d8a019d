use storm_stream::Stream;

fn chain(prices: Stream<f64>) {
    let _ = prices.key_by(|price| *price);
}

fn main() {}
