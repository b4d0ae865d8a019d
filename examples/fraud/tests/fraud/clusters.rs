//! The upgrade again, on workers.

use std::process::Command;

use test_support::server::setting;
use test_support::{eventually, free_addresses};

use crate::program::{FIRST_BUILD, NEXT_BUILD, Program};
use crate::stage::Stage;

/// Some way to run the topology in several processes.
trait Cluster {
    fn deploy(
        &self,
        stage: &mut Stage,
        build: &str,
        workers: usize,
        parallelism: usize,
    ) -> Vec<Program>;
    fn stop(&self, programs: Vec<Program>);
}

struct Peers;

impl Cluster for Peers {
    fn deploy(
        &self,
        stage: &mut Stage,
        build: &str,
        workers: usize,
        parallelism: usize,
    ) -> Vec<Program> {
        let peers = free_addresses::<3>()[..workers].join(",");
        let start = |worker: usize| {
            let mut command = Command::new(build);
            command.env("STORM_PEERS", &peers).env("STORM_WORKER", worker.to_string());
            command.env("STORM_SECRET", "s".repeat(32));
            stage.launch_as(command, &format!("worker --parallelism {parallelism}"))
        };
        (0..workers).map(start).collect()
    }

    fn stop(&self, workers: Vec<Program>) {
        workers.iter().for_each(|worker| worker.signal("TERM"));
        workers.into_iter().for_each(|worker| worker.must_end_with(0, &["was stopped"]));
    }
}

struct Storm;

fn storm(arguments: &str) -> String {
    let output = Command::new("storm").args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

impl Cluster for Storm {
    fn deploy(
        &self,
        stage: &mut Stage,
        build: &str,
        workers: usize,
        parallelism: usize,
    ) -> Vec<Program> {
        let size = format!("-c topology.workers={workers} --parallelism {parallelism}");
        vec![stage.launch(build, &format!("submit --nimbus localhost --wait {size}"))]
    }

    fn stop(&self, mut submitter: Vec<Program>) {
        storm("kill fraud -w 15");
        submitter.remove(0).must_end_with(0, &["was stopped"]);
        eventually(|| !storm("list").contains("fraud"));
    }
}

fn upgrade(stage: &mut Stage, cluster: &dyn Cluster) {
    stage.write();
    let mut first = cluster.deploy(stage, FIRST_BUILD, 2, 2);
    stage.catch_up(&mut first[0]);
    stage.pay(0, &stage.model.now());
    stage.catch_up(&mut first[0]);
    assert!(stage.model.open_over_a_rule() > 0);
    cluster.stop(first);
    stage.check();

    let alerts = stage.model.alerts.len();
    stage.model.largest.clear();
    stage.write();
    let mut next = cluster.deploy(stage, NEXT_BUILD, 3, 3);
    stage.catch_up(&mut next[0]);
    cluster.stop(next);
    stage.check();
    assert!(stage.model.alerts.len() > alerts);
    assert_eq!(stage.saved_largest(), stage.model.largest);
}

#[test]
#[ignore = "needs Kafka and PostgreSQL, inside servers/storm: run .ci/kafka"]
fn an_upgrade_with_windows_open_is_exact_on_a_peer_list_and_on_storm() {
    setting("STORM_RUN");
    let mut stage = Stage::new();
    stage.write();
    stage.set_rule(0, "modest", Some(20_000));
    stage.begin("a peer list");
    upgrade(&mut stage, &Peers);
    stage.start_over();
    stage.begin("Apache Storm");
    upgrade(&mut stage, &Storm);
}
