//! What the metrics say of checkpoints.

use storm_local::metrics::{Holdup, Metrics, RestoreCause};

use super::*;

fn stored_bytes(metrics: &Metrics) -> u64 {
    metrics["sum"].tasks.iter().map(|task| task.state_size.unwrap().stored).sum()
}

#[test]
fn a_start_from_a_store_is_recorded_and_state_keeps_its_size() {
    let (store, sums) = (MemoryStore::new(), Record::new());
    let first = simulate(stored(&store), summing(20_000, 2, &sums)).wait().unwrap().metrics;
    // A key and its sum take four bytes or so, and a log is about twice its table.
    assert!((3 * KEYS..15 * KEYS).contains(&stored_bytes(&first)), "{}", stored_bytes(&first));
    assert_eq!((first["keyed"].tasks[0].state_size, &first.restores[..]), (None, &[][..]));
    assert!(first.last_checkpoint.unwrap().at <= first.uptime);

    let second = simulate(stored(&store), summing(20_000, 2, &sums)).wait().unwrap().metrics;
    assert_eq!(Vec::from_iter(second.restores.iter().map(|it| &it.cause)), [&RestoreCause::Start]);
    assert_eq!(stored_bytes(&second), stored_bytes(&first));
    assert_eq!(second["sum"].tasks[0].state_size.unwrap().written, 0);
}

#[test]
fn a_checkpoint_that_waits_for_the_store_says_so_and_is_timed() {
    let (store, sums) = (MemoryStore::new(), Record::new());
    let simulation = simulate(stored(&store), summing(u64::MAX, 2, &sums));
    simulation.advance(ms(500));
    store.go_away_for(secs(5));
    simulation.advance(secs(4));
    let pending = simulation.metrics().pending_checkpoint.unwrap();
    assert!(pending.waits_for == Some(Holdup::Store) && pending.age > secs(3), "{pending:?}");

    let completed = simulation.metrics().checkpoints;
    while simulation.metrics().checkpoints == completed {
        simulation.advance(ms(50));
    }
    assert!(simulation.metrics().last_checkpoint.unwrap().took > secs(4));
}

#[test]
fn the_slow_task_is_blamed_and_not_those_that_wait_for_it() {
    let simulator = Simulator::new(1).delay("sum", 1.0, secs(1));
    let topology = summing(u64::MAX, 1, &Record::new());
    let simulation = simulator.start(stored(&MemoryStore::new()), topology).unwrap();
    simulation.advance(secs(10));
    let metrics = simulation.metrics();
    let slow = Holdup::Task(metrics["sum"].tasks[0].id);
    assert_eq!(metrics.pending_checkpoint.unwrap().waits_for, Some(slow));
}

#[test]
fn with_no_store_a_state_has_no_size() {
    let report = simulate(Config::default(), summing(3_000, 1, &Record::new())).wait().unwrap();
    assert_eq!(report.metrics["sum"].tasks[0].state_size, None);
}
