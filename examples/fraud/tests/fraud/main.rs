//! The program, as its user runs it, through all that can go wrong.

mod clusters;
mod model;
mod program;
mod servers;
mod stage;
mod upgrade;

use std::time::Duration;

use program::TRANSACTION_TIMEOUT;
use stage::Stage;
use test_support::eventually;
use test_support::server::control;

/// One story, since each part leaves the state and the output that the next must go on from.
#[test]
#[ignore = "needs Kafka and PostgreSQL: run .ci/kafka"]
fn alerts_and_totals_are_exact_through_kills_outages_takeovers_and_an_upgrade() {
    let mut stage = Stage::new();
    stage.write();
    stage.set_rule(0, "modest", Some(20_000));
    let mut program = stage.start(2);
    stage.catch_up(&mut program);

    stage.begin("a kill between a checkpoint and its commit to PostgreSQL");
    let lock = stage.hold_in_database_transaction(&mut program);
    stage.write();
    drop((program, lock));
    let mut program = stage.start(3);
    stage.catch_up(&mut program);

    stage.begin("a restart of PostgreSQL under a transaction");
    let lock = stage.hold_in_database_transaction(&mut program);
    control("postgres", "--stop");
    drop(lock);
    stage.write();
    control("postgres", "--start");
    stage.catch_up(&mut program);

    stage.begin("a restart of Kafka under a transaction, which takes longer than its timeout");
    stage.freeze_in_kafka_transaction(&mut program);
    control("kafka", "--stop");
    program.signal("CONT");
    std::thread::sleep(TRANSACTION_TIMEOUT + Duration::from_secs(1));
    control("kafka", "--start");
    stage.write();
    stage.catch_up(&mut program);

    stage.begin("a kill in a Kafka transaction, and no start until the broker has aborted it");
    stage.freeze_in_kafka_transaction(&mut program);
    drop(program);
    eventually(|| !stage.has_open_transaction());
    stage.write();
    let mut old = stage.start(1);
    stage.catch_up(&mut old);

    stage.begin("a takeover from a process that is frozen in a Kafka transaction");
    stage.freeze_in_kafka_transaction(&mut old);
    let mut new = stage.start(5);
    stage.write();
    stage.catch_up(&mut new);
    old.signal("CONT");
    stage.write();
    old.must_end_as_replaced();
    stage.catch_up(&mut new);

    stage.begin("a takeover from a process that is frozen in a PostgreSQL transaction");
    let mut old = new;
    let lock = stage.hold_in_database_transaction(&mut old);
    old.signal("STOP");
    drop(lock);
    let mut new = stage.start(2);
    stage.write();
    stage.catch_up(&mut new);
    old.signal("CONT");
    old.must_end_as_replaced();
    stage.write();
    stage.catch_up(&mut new);
    new.stop();

    upgrade::upgrade_and_go_back(&mut stage);

    stage.begin("a backfill from new state, which must give what the live run gave");
    let mut program = stage.start(1);
    stage.catch_up(&mut program);

    stage.begin("a late payment");
    stage.pay(0, "2027-01-02T10:00:00.250+01:00");
    stage.catch_up(&mut program);
    program.stop();

    stage.begin("rules that are changed, deleted and malformed");
    stage.set_rule(3, "modest", Some(30_000));
    stage.set_rule(1, "modest", Some(25_000));
    stage.set_rule(2, "huge", None);
    stage.write_malformed_rule();
    stage.write();
    let mut program = stage.start(3);
    stage.catch_up(&mut program);
    program.stop();

    stage.begin("partitions that fall quiet");
    stage.pay(1, "2030-01-01T00:00:00Z");
    let mut program = stage.start_with_idleness(2);
    stage.catch_up(&mut program);
    program.stop();

    stage.begin("a last look, for output that should not be");
    stage.check();
}

#[test]
fn the_readme_quotes_the_topology_as_it_is_compiled() {
    let source = include_str!("../../src/topology.rs");
    let function = &source[source.find("pub fn build").unwrap()..];
    assert!(include_str!("../../../../README.md").contains(function));
}

#[test]
fn it_asks_for_a_folder_for_its_state_before_it_connects_to_anything() {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_fraud"));
    command.args(["run", "--brokers", "unused", "--postgres", "unused"]);
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    test_support::assert_mentions(String::from_utf8_lossy(&output.stderr), &["`--state DIR`"]);
}
