//! `cargo bench --package storm-ui --bench lookup`
//!
//! Times lookups of random keys, one at a time, while a running sum fills every core and takes a
//! checkpoint to disk each second. The baseline is the same topology, deactivated.

use std::thread::sleep;
use std::time::{Duration, Instant};

use storm_cluster::{PeerList, Secret};
use storm_core::prelude::*;
use storm_local::{Checkpoints, Running};
use storm_macros::{bolt, spout, topology};
use storm_ui::Ui;
use test_support::{eventually, free_addresses};

const ROUNDS: usize = 3;
const LOOKUPS: u64 = 1_000;
const PAUSE: Duration = Duration::from_millis(1);
/// Odd, and so visits every key.
const STRIDE: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone)]
struct Keys(u64);

#[spout]
impl Keys {
    fn next_tuple(&mut self, next: &mut Position<u64>, out: &mut SpoutOut<u64>) -> Next {
        out.emit(next.wrapping_mul(STRIDE) % self.0);
        **next += 1;
        Next::Ready
    }
}

#[derive(Clone)]
struct Count;

#[bolt]
impl Count {
    fn execute(&mut self, _key: u64, count: &mut State<u64, u64>) {
        *count.or_default() += 1;
    }
}

fn start(workers: usize, keys: u64, store: &std::path::Path) -> Vec<Running> {
    let addresses = free_addresses::<2>();
    let start = |worker| {
        let topology = topology! {
            spout keys(executors = 2) = Keys(keys);
            bolt count(executors = 2) = Count;
            keys => count by fields(self);
        };
        let peers =
            PeerList::new(&addresses[..workers], worker, Secret::new(&"s".repeat(32)).unwrap());
        peers
            .submit("bench", Config::default().checkpoints(Checkpoints::folder(store)), topology)
            .unwrap()
    };
    (0..workers).map(start).collect()
}

fn measure(workers: usize, keys: u64) {
    let store = tempfile::tempdir().unwrap();
    let all = start(workers, keys, store.path());
    let (running, agent) = (&all[0], ureq::agent());
    eventually(|| running.metrics()["count"].total.executed > 3 * keys);
    let server = Ui::new().address("127.0.0.1:0").serve(running).unwrap();
    let by_handle =
        |key| running.look_up::<_, u64>("count", "count", &key).unwrap().value.is_some();
    let by_http = |key| {
        let url = format!("{}/api/v1/topology/bench/state/count/count?key={key}", server.url());
        agent
            .get(url)
            .call()
            .unwrap()
            .body_mut()
            .read_to_string()
            .unwrap()
            .contains(r#""found":true"#)
    };
    let ways: [(&str, &dyn Fn(u64) -> bool); 2] = [("the handle", &by_handle), ("HTTP", &by_http)];
    let mut times = [const { [const { Vec::new() }; 2] }; 2];
    for _ in 0..ROUNDS {
        for (is_loaded, times) in [true, false].into_iter().zip(&mut times) {
            if is_loaded { running.activate() } else { running.deactivate() }.unwrap();
            for ((_, look_up), times) in ways.iter().zip(times) {
                times.extend((0..LOOKUPS).map(|number| {
                    sleep(PAUSE);
                    let began = Instant::now();
                    assert!(look_up(number.wrapping_mul(STRIDE) % keys));
                    began.elapsed()
                }));
            }
        }
    }
    for (way, (name, _)) in ways.iter().enumerate() {
        let cells = times.each_mut().map(|times| {
            times[way].sort();
            let at = |share: usize| times[way][times[way].len() * share / 100].as_secs_f64() * 1e3;
            format!("{:.2} | {:.2}", at(50), at(99))
        });
        println!("| {keys} | {workers} | {name} | {} |", cells.join(" | "));
    }
    running.kill(Duration::from_secs(60)).unwrap();
}

fn main() {
    println!(
        "| Keys | Workers | Through | p50, ms | p99 | Idle p50 | Idle p99 |\n|---|---|---|---|---|---|---|"
    );
    measure(1, 1 << 17);
    measure(1, 1 << 23);
    measure(2, 1 << 17);
}
