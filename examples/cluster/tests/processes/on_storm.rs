//! These run inside `servers/storm`, one at a time, in the order of their modules.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use storm_cluster::{ClusterError, StormSubmitter};

use crate::support::*;

const SEEDS: [&str; 2] = ["localhost:6627", "127.0.0.1:6629"];
const PASSWORD: &str = "sesame'\"$(open)";

fn storm() -> StormSubmitter {
    env::var("STORM_RUN").expect("this test must run inside servers/storm");
    StormSubmitter::new(SEEDS)
}

fn subject(evidence: &Evidence, name: &str, workers: usize) -> Command {
    drop(storm());
    fs::create_dir_all(evidence.path("data")).unwrap();
    fs::write(evidence.path("data/shipped.txt"), "cargo").unwrap();
    let mut command = Command::new(SUBJECT);
    command.arg(evidence.path("")).args([name, &workers.to_string()]).args(SEEDS);
    command.current_dir(evidence.path("")).env("SUBJECT_PASSWORD", PASSWORD);
    command
}

fn submit(evidence: &Evidence, name: &str) -> Process {
    let submitter = Process::start(&mut subject(evidence, name, 2));
    evidence.await_flow();
    submitter
}

fn logs(name: &str) -> String {
    shell(&format!("cat \"$STORM_RUN\"/workers-artifacts/{name}-*/*/worker.log"))
}

/// The keys in one Nimbus's store.
fn blobs(nimbus: &str) -> String {
    shell(&format!(
        "find \"$STORM_RUN\"/{nimbus}/blobs -path '*/data_*/data' | grep -o 'data_.*' || true"
    ))
}

/// The process of each worker that has started, with that worker's number.
fn workers(evidence: &Evidence) -> Vec<(String, String)> {
    let worker = |line: &String| {
        let [worker, process, shipped, password] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        assert_eq!((shipped, password), ("cargo", PASSWORD));
        (worker.to_owned(), process.to_owned())
    };
    evidence.lines("workers").iter().map(worker).collect()
}

fn await_removal(evidence: &Evidence, name: &str) {
    wait_until("Storm has removed it", || storm().list().unwrap().iter().all(|it| it.name != name));
    let has_ended =
        |(_, process): &(_, String)| !Path::new("/proc").join(process).join("exe").exists();
    wait_until("its workers have ended", || workers(evidence).iter().all(has_ended));
    wait_until("its scripts have ended", || {
        !shell("cat /proc/[0-9]*/cmdline || true").contains(".storm/")
    });
}

fn kill(evidence: &Evidence, name: &str) {
    storm().kill(name, Duration::ZERO).unwrap();
    await_removal(evidence, name);
}

/// Kills one of the workers under load, and sees the run to its end.
fn survive_a_death(name: &str) {
    let evidence = Evidence::new();
    let mut submitter = submit(&evidence, name);
    let (victim, process) = workers(&evidence).remove(0);
    shell(&format!("kill -9 {process}"));
    wait_until("Storm restarts it", || workers(&evidence).len() == 3);
    wait_until("its spout is back", || evidence.lines("activations").len() == 3);
    evidence.await_flow();
    evidence.stop();
    let outcome = submitter.last_line();
    assert!(outcome.contains(&format!("worker {victim} died during the run")), "{outcome}");
    evidence.assert_every_number_was_stored();
    assert!(evidence.lines("counts").is_empty());
    kill(&evidence, name);
}

mod a_healthy_cluster {
    use super::*;

    #[test]
    #[ignore = "needs Apache Storm: run .ci/cluster"]
    fn counts_are_exact_and_a_run_that_has_ended_stays_ended() {
        let evidence = Evidence::new();
        let mut submitter = submit(&evidence, "exact");
        for (name, workers, reason) in
            [("exact", 1, "`exact` is running"), ("large", 3, "has 2 free of 4")]
        {
            let refusal = Process::start(&mut subject(&evidence, name, workers)).last_line();
            assert!(refusal.contains(reason), "{refusal}");
        }
        evidence.stop();
        assert_eq!(submitter.last_line(), "InputEnded with 0 failed");
        evidence.assert_exact_counts();

        wait_until("it shows as inactive", || storm().list().unwrap()[0].status == "INACTIVE");
        storm().activate("exact").unwrap();
        workers(&evidence)
            .iter()
            .for_each(|(_, process)| drop(shell(&format!("kill -9 {process}"))));
        wait_until("both workers are back", || logs("exact").matches("stays idle").count() == 2);
        evidence.assert_exact_counts();

        let logs = logs("exact");
        assert!(logs.contains("printed before submit") && logs.contains("printed by a bolt"));
        let secret = shell(
            "cat \"$STORM_RUN\"/supervisor/supervisor/stormdist/exact-*/resources/.storm/secret",
        );
        let public = logs + &shell("cat \"$STORM_RUN\"/*.log");
        assert!(secret.len() == 64 && !public.contains(&secret) && !public.contains("sesame"));
        kill(&evidence, "exact");
        wait_until("Storm has cleaned up", || !blobs("nimbus").contains("anchor"));
    }

    #[test]
    #[ignore = "needs Apache Storm: run .ci/cluster"]
    fn a_killed_worker_is_restarted_and_every_number_arrives() {
        survive_a_death("wounded");
    }

    #[test]
    #[ignore = "needs Apache Storm: run .ci/cluster"]
    fn storms_own_tools_steer_it() {
        let evidence = Evidence::new();
        let mut submitter = submit(&evidence, "steered");
        assert_eq!(blobs("nimbus").matches("stage.json").count(), 1, "earlier notes are swept up");
        shell("storm deactivate steered");
        wait_until("both spouts stop", || {
            evidence.lines("activations") == ["on", "on", "off", "off"]
        });
        shell("storm activate steered");
        evidence.await_flow();

        let refusal = storm().rebalance("steered", "count", 5).unwrap_err().to_string();
        assert!(refusal.contains("1 to 4 executors"), "{refusal}");
        storm().rebalance("steered", "count", 4).unwrap();
        let threads =
            |(_, process): (_, String)| shell(&format!("cat /proc/{process}/task/*/comm || true"));
        wait_until("it has four executors", || {
            workers(&evidence).into_iter().map(threads).any(|it| it.contains("count-3"))
        });

        let is_ours =
            |message: &str| message.starts_with("bolt `count`") && message.ends_with("a complaint");
        wait_until("Storm has its errors", || {
            storm().errors("steered").unwrap().iter().any(|it| is_ours(&it.message))
        });
        assert!(shell("storm get-errors steered").contains("a complaint"));

        // Long enough for the supervisor to look at its blobs, which must restart nothing.
        (0..8).for_each(|_| evidence.await_flow());
        shell("storm kill steered -w 10");
        assert_eq!(submitter.last_line(), "Killed with 0 failed");
        evidence.assert_exact_counts();
        assert_eq!((evidence.lines("cleanups").len(), workers(&evidence).len()), (4, 2));
        await_removal(&evidence, "steered");
        assert!(matches!(storm().activate("steered"), Err(ClusterError::NotFound(_))));
    }

    #[test]
    #[ignore = "needs Apache Storm: run .ci/cluster"]
    fn a_topology_that_cannot_start_is_an_error_and_is_removed() {
        let evidence = Evidence::new();
        // The header of a program for macOS.
        fs::write(evidence.path("foreign"), b"\xcf\xfa\xed\xfe\x0c\0\0\x01\0\0\0\0\n").unwrap();
        let mut foreign =
            Process::start(subject(&evidence, "foreign", 1).env("SUBJECT_PROGRAM", "foreign"));
        let unprepared = Process::start(&mut subject(&evidence, "unprepared", 1)).last_line();
        assert!(
            unprepared.contains("did not start") && unprepared.contains("the database is gone"),
            "{unprepared}"
        );
        let foreign = foreign.last_line();
        assert!(
            foreign.contains("did not start") && foreign.contains("status 126, on Linux"),
            "{foreign}"
        );
        assert_eq!(storm().list().unwrap(), []);
        await_removal(&evidence, "foreign");
    }

    #[test]
    #[ignore = "needs Apache Storm: run .ci/cluster"]
    fn a_nimbus_that_demands_authentication_is_named() {
        drop(storm());
        let settings = "nimbus.thrift.port=6631,storm.zookeeper.root=/guarded,\
            storm.thrift.transport=org.apache.storm.security.auth.plain.PlainSaslTransportPlugin";
        let mut nimbus = Command::new("sh");
        nimbus.args([
            "-c",
            "STORM_OPTIONS=$0,storm.local.dir=$STORM_RUN/guarded exec storm nimbus 2>&-",
            settings,
        ]);
        let (_nimbus, ask) =
            (Process::start(&mut nimbus), || StormSubmitter::new(["localhost:6631"]).list());
        wait_until("it listens", || !shell("ss -Hltn 'sport = 6631'").is_empty());
        let error = ask().unwrap_err();
        assert!(
            matches!(&error, ClusterError::Authentication { detail, .. } if detail == "SASL"),
            "{error}"
        );
    }
}

mod b_failing_nimbus {
    use super::*;

    #[test]
    #[ignore = "needs Apache Storm with a standby: run .ci/cluster"]
    fn tuples_keep_flowing_and_the_next_leader_takes_orders() {
        let evidence = Evidence::new();
        let mut submitter = submit(&evidence, "orphan");
        let copied = || blobs("standby").lines().map(String::from).collect::<Vec<_>>();
        wait_until("the standby has its blobs", || {
            blobs("nimbus").lines().all(|it| copied().iter().any(|copy| copy == it))
        });
        shell("kill -9 $(cat \"$STORM_RUN\"/nimbus.pid)");
        evidence.await_flow();
        assert_eq!(storm().list().unwrap()[0].name, "orphan");
        evidence.await_flow();

        // Supervisors know seeds by host alone, so they need the old port to find the new leader.
        let mut standby = Command::new("sh");
        let _standby =
            Process::start(standby.args(["-c", "exec storm nimbus 2>> \"$STORM_RUN\"/nimbus.log"]));
        let later = Evidence::new();
        let mut second = submit(&later, "later");
        // Storm sends no word of a kill to a topology that is inactive already.
        storm().deactivate("later").unwrap();
        wait_until("both spouts stop", || later.lines("activations") == ["on", "on", "off", "off"]);
        for (name, submitter, evidence) in
            [("orphan", &mut submitter, &evidence), ("later", &mut second, &later)]
        {
            storm().kill(name, Duration::from_secs(10)).unwrap();
            assert_eq!(submitter.last_line(), "Killed with 0 failed");
            evidence.assert_exact_counts();
            assert_eq!(evidence.lines("cleanups").len(), 4);
        }
        await_removal(&later, "later");
    }
}

mod with_a_failing_supervisor {
    use super::*;

    #[test]
    #[ignore = "needs Apache Storm: run .ci/cluster"]
    fn its_workers_carry_on_and_the_next_takes_them_over() {
        let evidence = Evidence::new();
        let mut submitter = submit(&evidence, "unwatched");
        shell("kill -9 $(cat \"$STORM_RUN\"/supervisor.pid)");
        (0..4).for_each(|_| evidence.await_flow());
        let mut next = Command::new("sh");
        next.args(["-c", "exec storm supervisor >> \"$STORM_RUN\"/supervisor.log 2>&1"]);
        let _next = Process::start(&mut next);
        wait_until("it listens", || !shell("ss -Hltn 'sport = 6628'").is_empty());
        (0..4).for_each(|_| evidence.await_flow());
        evidence.stop();
        assert_eq!(submitter.last_line(), "InputEnded with 0 failed");
        evidence.assert_exact_counts();
        assert_eq!(workers(&evidence).len(), 2);
        kill(&evidence, "unwatched");
    }
}

mod with_pacemaker {
    use super::*;

    #[test]
    #[ignore = "needs Apache Storm with Pacemaker: run .ci/cluster"]
    fn a_killed_worker_is_restarted_and_every_number_arrives() {
        assert!(shell("cat \"$STORM_RUN\"/cluster.yaml").contains("PaceMaker"));
        survive_a_death("paced");
    }
}
