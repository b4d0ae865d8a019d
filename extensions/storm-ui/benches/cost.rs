//! `cargo bench --package storm-ui --bench cost`
//!
//! Measures what an open page takes from a topology that fills every core. Within one run, seconds
//! with no server alternate with seconds in which one answers the page's requests and a scrape.

use std::collections::HashMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use storm_core::prelude::*;
use storm_local::{LocalCluster, Running};
use storm_macros::{bolt, spout, topology, tuple};
use storm_ui::Ui;

const PAIRS: usize = 60;
/// How often the page asks.
const SPELL: Duration = Duration::from_secs(1);
const PATHS: [&str; 3] =
    ["api/v1/topology/bench?window=recent", "api/v1/topology/bench/history?after=0", "metrics"];

#[tuple]
struct Visit {
    user: u64,
}

#[derive(Clone)]
struct Numbers(u64);

#[spout]
impl Numbers {
    fn next_tuple(&mut self, out: &mut SpoutOut<u64, u64>) -> Next {
        self.0 += 1;
        out.emit_with_id(self.0, self.0);
        Next::Ready
    }
}

#[derive(Clone)]
struct Parse;

#[bolt]
impl Parse {
    fn execute(&mut self, number: u64, out: &mut Out<Visit>) {
        out.emit(Visit { user: number % 1_000 });
    }
}

#[derive(Clone, Default)]
struct Count(HashMap<u64, u64>);

#[bolt]
impl Count {
    fn execute(&mut self, visit: Visit) {
        *self.0.entry(visit.user).or_default() += 1;
    }
}

/// Acks per second, over one spell.
fn rate(running: &Running, is_open: bool) -> f64 {
    let acked = || running.metrics()["numbers"].total.acked;
    let (before, began) = (acked(), Instant::now());
    let server = is_open.then(|| Ui::new().address("127.0.0.1:0").serve(running).unwrap());
    if let Some(server) = &server {
        for path in PATHS {
            let url = format!("{}/{path}", server.url());
            ureq::get(url).call().unwrap().body_mut().read_to_vec().unwrap();
        }
    }
    sleep(SPELL.saturating_sub(began.elapsed()));
    drop(server);
    (acked() - before) as f64 / began.elapsed().as_secs_f64()
}

fn measure(tasks: usize) {
    let topology = topology! {
        spout numbers(executors = tasks) = Numbers(0);
        bolt parse(executors = tasks) = Parse;
        bolt count(executors = tasks) = Count::default();

        numbers => parse by shuffle;
        parse => count by fields(user);
    };
    let running = LocalCluster::new().submit("bench", Config::default(), topology).unwrap();
    rate(&running, true);
    // Every other pair runs backwards, so that a drift in the machine's speed cancels out.
    let pair = |number| {
        let is_open_first = number % 2 == 0;
        let (first, second) = (rate(&running, is_open_first), rate(&running, !is_open_first));
        if is_open_first { first / second } else { second / first }.ln()
    };
    let logarithms: Vec<_> = (0..PAIRS).map(pair).collect();
    assert_eq!(running.kill(Duration::from_secs(60)).unwrap().failed, 0);

    let mean = logarithms.iter().sum::<f64>() / PAIRS as f64;
    let squares: f64 = logarithms.iter().map(|it| (it - mean).powi(2)).sum();
    let error = (squares / (PAIRS * (PAIRS - 1)) as f64).sqrt();
    let [low, ratio, high] = [-2.0, 0.0, 2.0].map(|errors| (mean + errors * error).exp());
    let tasks = 3 * tasks;
    println!("{tasks} tasks, open ÷ closed: {ratio:.3} (95% within {low:.3} to {high:.3})");
}

fn main() {
    measure(2);
    measure(16);
}
