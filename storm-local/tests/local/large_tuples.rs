//! Queues, and the emits of one call, are bounded in bytes as well as in tuples.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use storm_local::Reliable;

use crate::support::*;

const MB: usize = 1 << 20;

/// Is quick for a while, which earns it a long queue, and then waits for the test.
#[derive(Clone)]
struct Stall {
    quick_calls: usize,
    has_stalled: Log<()>,
    released: Log<()>,
}

#[bolt]
impl Stall {
    fn after(quick_calls: usize) -> Self {
        Self { quick_calls, has_stalled: Log::new(), released: Log::new() }
    }

    fn execute(&mut self, _input: String) {
        if self.quick_calls == 0 {
            self.has_stalled.push(());
            self.released.wait_for(1);
        }
        self.quick_calls = self.quick_calls.wrapping_sub(1);
    }
}

/// Text that takes this much memory, but that is quick to make.
fn sized(bytes: usize) -> String {
    String::from_utf8(vec![0; bytes]).unwrap()
}

#[test]
fn a_bolt_that_stalls_has_few_large_tuples_queued_after_many_small_ones() {
    for (workers, bytes) in [(1, 100_000), (1, 700_000), (2, 100_000)] {
        let (stall, large) = (Stall::after(20_000), 400 * MB / 4 / bytes);
        let sizes = std::iter::repeat_n(1, 20_001).chain(std::iter::repeat_n(bytes, large));
        let topology = topology! {
            spout texts = Reliable::iter(sizes.map(sized));
            bolt stall = stall.clone();
            texts => stall by shuffle;
        };
        let running = submit(Config::default().workers(workers), topology);
        stall.has_stalled.wait_for(1);
        let blocked = running.metrics()["texts"].total.backpressured;
        wait_until(&running, |metrics| metrics["texts"].total.backpressured > blocked + ms(60));
        let queued = (running.metrics()["texts"].total.emitted as usize).saturating_sub(20_001);
        assert!(queued * bytes < 20 * MB, "{queued} tuples of {bytes} bytes");
        stall.released.push(());
        assert_eq!(running.wait().unwrap().acked as usize, 20_001 + large);
    }
}

#[test]
fn one_call_cannot_flood_a_queue_with_large_tuples() {
    #[derive(Clone)]
    struct Flood(Arc<AtomicUsize>);

    #[bolt]
    impl Flood {
        fn execute(&mut self, _input: u64, rare: &mut Out<String>, out: &mut Out<String>) {
            rare.emit(String::new());
            while self.0.fetch_add(1, SeqCst) < 200 {
                out.emit(sized(MB));
            }
        }
    }

    let (stall, emitted) = (Stall::after(0), Arc::new(AtomicUsize::new(0)));
    let topology = topology! {
        spout numbers = Numbers::new(0..1);
        bolt flood = Flood(emitted.clone());
        bolt stall = stall.clone();
        numbers => flood by shuffle;
        flood.rare => stall by shuffle;
        flood.out => stall by shuffle;
    };
    let running = submit(Config::default().queue_capacity(4), topology);
    wait_until(&running, |metrics| metrics["stall"].queued > 16);
    for _ in 0..1_000 {
        assert!(running.metrics()["stall"].queued < 40 && emitted.load(SeqCst) < 40);
    }
    stall.released.push(());
    assert_eq!(running.wait().unwrap().metrics["stall"].total.executed, 201);
}
