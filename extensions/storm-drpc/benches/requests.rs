//! `cargo bench --package storm-drpc`
//!
//! Times requests to an idle topology, one at a time and a millisecond apart. Each is split in parts,
//! which read keyed state on four tasks. The baseline is a round trip to one thread, over channels.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use storm_core::prelude::*;
use storm_drpc::{Drpc, Function};
use storm_local::{Checkpoints, LocalCluster};
use storm_macros::{bolt, topology};

const ROUNDS: usize = 5;

#[derive(Clone)]
struct Split;

#[bolt]
impl Split {
    fn execute(&mut self, parts: u64, out: &mut Out<u64>) {
        (0..parts).for_each(|key| out.emit(key));
    }
}

#[derive(Clone)]
struct Read;

#[bolt]
impl Read {
    fn execute(&mut self, _key: u64, weight: &mut State<u64, u64>, out: &mut Out<u64>) {
        out.emit(weight.get().copied().unwrap_or(1));
    }
}

fn main() {
    let function = Function::new("weigh", |sum: &mut u64, reply: u64| *sum += reply, |sum| sum);
    let topology = topology! {
        spout requests = function.requests();
        bolt split = Split;
        bolt read(executors = 4) = Read;
        bolt replies = function.replies();
        requests => split by shuffle;
        split => read by fields(self);
        read => replies by shuffle;
    };
    let store = tempfile::tempdir().unwrap();
    let config = Config::default().checkpoints(Checkpoints::folder(store.path()));
    let running = LocalCluster::new().submit("bench", config, topology).unwrap();
    let server = Drpc::new().text(&function).http("127.0.0.1:0").serve().unwrap();
    let (url, agent) =
        (format!("http://{}/drpc/weigh", server.http_address().unwrap()), ureq::agent());
    let ((ask, asked), (answer, answered)) = (mpsc::channel(), mpsc::channel());
    thread::spawn(move || asked.iter().try_for_each(|parts: u64| answer.send(parts)));

    let to_thread = |parts| ask.send(parts).map(|()| answered.recv().unwrap()).unwrap();
    let in_process = |parts| function.call(parts).unwrap();
    let by_http = |parts| {
        let mut reply = agent.get(format!("{url}/{parts}")).call().unwrap();
        reply.body_mut().read_to_string().unwrap().parse().unwrap()
    };
    let ways: [(&str, &dyn Fn(u64) -> u64); 3] =
        [("One thread", &to_thread), ("`call`", &in_process), ("HTTP", &by_http)];
    println!("| Through | Replies | p50, µs | p99 |\n|---|---|---|---|");
    for (parts, requests) in [(1, 400), (100, 400), (100_000, 20)] {
        let mut times = ways.map(|_| Vec::new());
        for _ in 0..ROUNDS {
            for ((_, call), times) in ways.iter().zip(&mut times) {
                times.extend((0..requests).map(|_| {
                    thread::sleep(Duration::from_millis(1));
                    let began = Instant::now();
                    assert_eq!(call(parts), parts);
                    began.elapsed().as_micros()
                }));
            }
        }
        for ((name, _), mut times) in ways.into_iter().zip(times) {
            times.sort_unstable();
            let at = |share: usize| times[times.len() * share / 100];
            println!("| {name} | {parts} | {} | {} |", at(50), at(99));
        }
    }
    running.kill(Duration::from_secs(60)).unwrap();
}
