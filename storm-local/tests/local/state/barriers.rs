//! Checkpoints go on being completed, whatever the tasks are doing.

use super::*;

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
