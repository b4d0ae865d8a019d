//! Workers on real threads and real TLS.

use std::io::{Read, Write};
use std::net::TcpStream;

use storm_cluster::{ClusterError, PeerList, Secret, StormSubmitter};
use storm_local::{Reliable, Running};

use crate::support::*;

fn secret(letter: &str) -> Secret {
    Secret::new(&letter.repeat(32)).unwrap()
}

fn start_pair(topology: impl Fn() -> Topology) -> ([String; 2], [Running; 2]) {
    let addresses = free_addresses();
    let start = |worker| {
        PeerList::new(&addresses, worker, secret("a")).submit("test", Config::default(), topology())
    };
    (addresses.clone(), [0, 1].map(|worker| start(worker).unwrap()))
}

#[test]
fn counts_are_exact_over_tls() {
    let count = Count::default();
    let (_, workers) = start_pair(digit_count(&Numbers::below(50_000), &count));
    assert_eq!(workers.map(|worker| worker.wait().unwrap().acked), [50_000; 2]);
    assert_eq!(*count.published.lock(), exact_counts(50_000));
}

#[test]
fn steering_returns_once_every_worker_has_obeyed_and_noise_disturbs_nothing() {
    let (numbers, count) = (Numbers::below(u64::MAX), Count::default());
    let (addresses, [first, second]) = start_pair(digit_count(&numbers, &count));
    while numbers.acked.lock().len() < 1_000 {
        std::thread::yield_now();
    }
    let mut stranger = TcpStream::connect(&addresses[0]).unwrap();
    stranger.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
    drop(stranger.read_to_end(&mut Vec::new()));

    first.rebalance("count", 4).unwrap();
    assert_eq!(second.metrics()["count"].executors, 4);
    first.deactivate().unwrap();
    assert_eq!(second.metrics().status, storm_local::metrics::Status::Inactive);
    let report = second.kill(secs(120)).unwrap();
    assert_eq!((report.acked, report.failed), (report.emitted, 0));
    assert_eq!(first.wait().unwrap().acked, report.acked);
}

#[derive(Clone, Default)]
struct Weigh(Shared<Vec<usize>>);

#[bolt]
impl Weigh {
    fn execute(&mut self, text: String) {
        self.0.lock().push(text.len());
    }
}

fn send_texts(lengths: &'static [usize], weigh: &Weigh) -> [Result<Report, RunError>; 2] {
    let (_, workers) = start_pair(|| {
        topology! {
            spout texts = Reliable::iter(lengths.iter().map(|&length| "x".repeat(length)));
            bolt weigh = weigh.clone();
            texts => weigh by shuffle;
        }
    });
    workers.map(|worker| worker.wait())
}

#[test]
fn large_tuples_cross_in_order_and_one_over_the_limit_is_named() {
    let (weigh, lengths) = (Weigh::default(), &[0, 70_000, 1, 60 << 20, 40_000, 40_000, 2]);
    assert!(send_texts(lengths, &weigh).iter().all(Result::is_ok));
    assert_eq!(*weigh.0.lock(), lengths);
    for error in send_texts(&[61 << 20], &weigh).map(|outcome| outcome.unwrap_err().to_string()) {
        assert!(
            error.contains("could not be sent to `weigh` in another worker: it takes over 60 MiB"),
            "{error}"
        );
    }
}

#[test]
fn a_peer_that_differs_is_refused_with_the_reason() {
    let topology = |executors| {
        topology! {
            spout numbers(executors = executors) = Numbers::below(1);
            numbers => _;
        }
    };
    let cases = [
        ("b", "test", 1, "credentials differ"),
        ("a", "other", 1, "\"other\""),
        ("a", "test", 2, "topologies differ"),
    ];
    let pairs = cases.map(|(letter, name, executors, reason)| {
        let addresses = free_addresses::<2>();
        let first = PeerList::new(&addresses, 0, secret("a")).submit(
            "test",
            Config::default(),
            topology(1),
        );
        let second = PeerList::new(&addresses, 1, secret(letter)).submit(
            name,
            Config::default(),
            topology(executors),
        );
        ([first.unwrap(), second.unwrap()], reason)
    });
    for (workers, reason) in pairs {
        for error in workers.each_ref().map(|worker| worker.wait().unwrap_err().to_string()) {
            assert!(error.contains("could not join worker") && error.contains(reason), "{error}");
        }
    }
}

#[test]
fn a_peer_that_never_comes_is_named() {
    let (addresses, topology) =
        (free_addresses::<2>(), digit_count(&Numbers::below(1), &Count::default()));
    let list = PeerList::new(&addresses, 0, secret("a")).join_timeout(ms(200));
    let error =
        list.submit("test", Config::default(), topology()).unwrap().wait().unwrap_err().to_string();
    assert!(error.contains("did not hear from worker 1"), "{error}");
}

#[test]
fn a_wrong_list_is_refused_before_anything_starts() {
    let topology = digit_count(&Numbers::below(1), &Count::default());
    let cases: [(&[&str], _, _, _); 4] = [
        (&["127.0.0.1:1"], 1, 1, "no worker 1"),
        (&["127.0.0.1:1", "127.0.0.1:2"], 0, 3, "asks for 3 workers"),
        (&["127.0.0.1:1", "localhost"], 0, 2, "has no port"),
        (&["127.0.0.1:1", "127.0.0.1:1"], 0, 2, "listed twice"),
    ];
    for (addresses, worker, workers, reason) in cases {
        let list = PeerList::new(addresses.iter().copied(), worker, secret("a"));
        let error = list
            .submit("test", Config::default().workers(workers), topology())
            .unwrap_err()
            .to_string();
        assert!(error.contains(reason), "{error}");
    }
    assert!(Secret::new("hunter2").unwrap_err().to_string().contains("32 characters"));
    assert!(!format!("{:?}", PeerList::new(["a:1"], 0, secret("z"))).contains("zzz"));
}

#[test]
fn with_no_nimbus_each_seed_is_named() {
    let seeds = free_addresses::<2>();
    let error = StormSubmitter::new(&seeds).list().unwrap_err();
    assert!(matches!(error, ClusterError::NoNimbus(_)));
    assert!(seeds.iter().all(|seed| error.to_string().contains(seed)), "{error}");
}
