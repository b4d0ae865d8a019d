//! Checkpoints go on being completed, whatever the tasks are doing.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::*;
use crate::sink::database::Database;

fn checkpoints(simulation: &Simulation) -> u64 {
    simulation.metrics().checkpoints.unwrap()
}

#[test]
fn they_are_completed_under_backpressure_and_after_a_source_has_ended() {
    let topology = topology! {
        spout short = count(10);
        spout long = Count { end: u64::MAX, pause: ms(0) };
        bolt keyed(executors = 2) = ByRemainder;
        bolt sum = Sum;
        short => keyed by shuffle;
        long => keyed by shuffle;
        keyed => sum by fields(0);
        sum => _;
    };
    let config = Config::default().checkpoints(Checkpoints::store(MemoryStore::new()));
    let simulator = Simulator::new(1).delay("sum", 1.0, ms(2));
    let simulation = simulator.start(config, topology).unwrap();
    simulation.advance(secs(20));
    assert!(simulation.metrics()["long"].total.backpressured > secs(5));
    assert!(checkpoints(&simulation) >= 10, "only {}", checkpoints(&simulation));
}

#[derive(Clone)]
struct Acked(Log<(u64, u64)>);

#[spout]
impl Acked {
    fn next_tuple(&mut self, next: &mut Position<u64>, out: &mut SpoutOut<u64, u64>) -> Next {
        if **next == 30 {
            return Next::Done;
        }
        out.emit_with_id(**next, **next);
        **next += 1;
        Next::Sleep(ms(10))
    }

    fn ack(&mut self, id: u64, ctx: &Context) {
        self.0.push((id, ctx.timestamp().millis() as u64 % 100_000));
    }
}

#[test]
fn an_ack_means_that_a_checkpoint_covers_the_emit_and_max_pending_asks_for_one() {
    let (store, acked) = (MemoryStore::new(), Log::new());
    let topology = topology! {
        spout numbers(max_pending = 10) = Acked(acked.clone());
        bolt sink = Sink;
        numbers => sink by shuffle;
    };
    let config =
        Config::default().checkpoints(Checkpoints::store(store.clone()).every(secs(3_600)));
    let simulation = simulate(config, topology);
    simulation.advance(ms(50));
    store.go_away_for(secs(20));
    simulation.advance(secs(19));
    assert_eq!((simulation.metrics()["sink"].total.executed, acked.all().len()), (10, 0));
    assert!(simulation.wait().unwrap().elapsed < secs(60));
    assert_eq!(Vec::from_iter(acked.all().iter().map(|it| it.0)), Vec::from_iter(0..30));
}

/// Waits for longer than a call may hold anything up, before each emit or after it.
#[derive(Clone)]
struct Patient {
    waits_first: bool,
}

#[spout]
impl Patient {
    async fn next_tuple(&mut self, next: &mut Position<u64>, out: &mut SpoutOut<u64>) -> Next {
        tokio::time::sleep(secs(if self.waits_first { 3 } else { 0 })).await;
        out.emit(**next);
        **next += 1;
        tokio::time::sleep(secs(if self.waits_first { 0 } else { 3 })).await;
        Next::Ready
    }
}

#[test]
fn an_async_spout_that_waits_holds_up_no_checkpoint_and_is_not_starved() {
    for waits_first in [true, false] {
        let (store, numbers) = (MemoryStore::new(), Record::<u64>::new());
        for _ in 0..2 {
            let topology = topology! {
                spout patient = Patient { waits_first };
                bolt numbers = numbers.clone();
                patient => numbers by shuffle;
            };
            let simulation = simulate(stored(&store), topology);
            simulation.advance(secs(10));
            assert!(checkpoints(&simulation) >= 10);
            simulation.kill(secs(5)).unwrap();
        }
        let numbers = numbers.tuples();
        assert!(numbers.len() >= 6);
        assert_eq!(numbers, Vec::from_iter(0..numbers.len() as u64));
    }
}

#[test]
fn tuples_that_are_held_past_a_barrier_are_an_error_with_its_remedy() {
    let topology = topology! {
        spout numbers = count(u64::MAX);
        bolt gather = |_| Gather::new(usize::MAX);
        numbers => gather by shuffle;
        gather => _;
    };
    let error = error_of(stored(&MemoryStore::new()), topology);
    assert_mentions(&error, &["`gather`", "`Tracked`", "`barrier`"]);

    let topology = topology! {
        spout numbers = count(5);
        bolt holder = manual(|input, _| input.hold_for(secs(1)));
        numbers => holder by shuffle;
        holder => _;
    };
    let error = error_of(stored(&MemoryStore::new()), topology);
    assert_mentions(&error, &["`holder`", "`hold_for`", "`ListState`"]);
}

#[test]
fn a_rebalance_and_a_pause_lose_nothing() {
    let (store, sums) = (MemoryStore::new(), Record::new());
    let simulation = simulate(stored(&store).workers(2), summing(30_000, 4, &sums));
    for executors in [1, 3, 2, 4] {
        simulation.advance(ms(201));
        simulation.rebalance("sum", executors).unwrap();
    }
    simulation.deactivate().unwrap();
    let before = checkpoints(&simulation);
    simulation.advance(secs(1));
    assert!(checkpoints(&simulation) >= before + 4);
    simulation.activate().unwrap();
    simulation.wait().unwrap();
    assert_eq!(sorted(sums.tuples()), sums_of(0..30_000));
}

static IS_SAVING: AtomicBool = AtomicBool::new(false);

/// It fills a slice of a checkpoint, and takes a while to encode.
#[derive(serde::Serialize, serde::Deserialize)]
struct Bulky(#[serde(serialize_with = "slowly")] String);

fn slowly<S: serde::Serializer>(text: &str, out: S) -> Result<S::Ok, S::Error> {
    IS_SAVING.store(true, Relaxed);
    std::thread::sleep(ms(10));
    out.serialize_str(text)
}

/// Emits its second wave of keys while the first is being saved.
#[derive(Clone)]
struct Waves;

#[spout]
impl Waves {
    fn next_tuple(&mut self, wave: &mut Position<u64>, out: &mut SpoutOut<u64>) -> Next {
        match **wave {
            1 if !IS_SAVING.load(Relaxed) => return Next::Sleep(ms(1)),
            0 | 1 => (0..40).for_each(|key| out.emit(**wave * 100 + key)),
            _ => return Next::Done,
        }
        **wave += 1;
        Next::Ready
    }
}

/// Its second task has much to save, in many slices, and its first floods a queue in one call.
#[derive(Clone)]
struct Lopsided {
    flood: u64,
}

#[bolt]
impl Lopsided {
    fn execute(
        &mut self,
        key: u64,
        kept: &mut State<u64, Bulky>,
        out: &mut Out<u64>,
        ctx: &Context,
    ) {
        match (ctx.task_index(), key) {
            (1, ..100) => kept.set(Bulky("x".repeat(300_000))),
            (0, 100..) => (0..std::mem::take(&mut self.flood)).for_each(|it| out.emit(it)),
            _ => {}
        }
    }
}

#[test]
fn a_task_that_floods_a_full_sink_lets_the_others_of_its_executor_finish_saving() {
    let rows = Database::<u64>::new(1);
    let topology = topology! {
        spout waves = Waves;
        bolt lopsided(tasks = 2) = Lopsided { flood: 20_000 };
        bolt sink(queue_capacity = 16) = storm_local::Sink::publishing(rows.clone()).max_staged(100);
        waves => lopsided by fields(self);
        lopsided => sink by shuffle;
    };
    let running = submit(stored(&MemoryStore::new()), topology);
    test_support::eventually(|| rows.lock().rows.len() == 20_000);
    running.wait().unwrap();
}
