//! A stateful topology whose worker processes are killed.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use test_support::{eventually, free_addresses, sorted};

use crate::support::{Process, http, run, subject};

const COUNT: u64 = 30_000;

/// The directory of the subject's `totals`.
struct Totals(TempDir);

impl Totals {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = subject(&format!("{arguments} --count {COUNT} --directory"));
        command.arg(self.0.path()).env("SUBJECT_TOTALS", "yes");
        command
    }

    fn worker(&self, peers: &[String], worker: usize, folder: &str) -> Process {
        self.worker_with(peers, worker, folder, "")
    }

    fn worker_with(&self, peers: &[String], worker: usize, folder: &str, flags: &str) -> Process {
        let arguments = format!("worker -c topology.state.checkpoint.interval.ms=50 {flags}");
        let mut command = self.command(&arguments);
        command.envs([("STORM_PEERS", peers.join(",")), ("STORM_WORKER", worker.to_string())]);
        Process::start(
            command.env("STORM_SECRET", "s".repeat(32)).arg("--state").arg(self.path(folder)),
        )
    }

    fn rows(&self) -> Vec<String> {
        fs::read_to_string(self.path("rows"))
            .unwrap_or_default()
            .lines()
            .map(String::from)
            .collect()
    }

    #[track_caller]
    fn await_rows(&self, more: usize) {
        let before = self.rows().len();
        eventually(|| self.rows().len() >= before + more);
    }

    fn hurry(&self) {
        fs::write(self.path("hurry"), "").unwrap();
    }

    #[track_caller]
    fn assert_exact(&self) {
        let numbers = (0..COUNT).map(|number| format!(r#"["number",{number}]"#));
        let sum = |key| format!(r#"["sum of {key}",{}]"#, (key..COUNT).step_by(10).sum::<u64>());
        let (rows, exact) =
            (sorted(self.rows()), sorted(numbers.chain((0..10).map(sum)).collect()));
        assert_eq!(rows.iter().zip(&exact).find(|(row, exact)| row != exact), None);
        assert_eq!(rows.len(), exact.len());
    }
}

#[test]
fn rows_are_exact_through_the_death_of_each_worker_and_a_change_in_their_number() {
    let (totals, peers) = (Totals::new(), free_addresses::<3>());
    let start = |workers, worker| totals.worker(&peers[..workers], worker, "kept");
    let mut workers = [0, 1].map(|worker| Some(start(2, worker)));
    for victim in [1, 0] {
        totals.await_rows(50);
        workers[victim] = None;
        workers[victim] = Some(start(2, victim));
    }
    totals.await_rows(50);
    drop(workers);

    let [first, second, third] = [0, 1, 2].map(|worker| start(3, worker));
    totals.await_rows(50);
    drop(third);
    totals.hurry();
    for worker in [first, second, start(3, 2)] {
        worker.end().expect(0, &["finished"]);
    }
    totals.assert_exact();

    for worker in [0, 1].map(|worker| start(2, worker)) {
        worker.end().expect(0, &[" 0 emitted"]);
    }
    totals.assert_exact();
}

#[test]
fn any_worker_takes_a_savepoint_and_one_that_returns_does_not_go_back_to_it() {
    let (totals, peers) = (Totals::new(), free_addresses::<3>());
    let first = totals.worker(&peers[..2], 0, "kept");
    let mut second = totals.worker_with(&peers[..2], 1, "kept", "--ui 127.0.0.1:0");
    let url = second.line("The UI is at ") + "/api/v1/topology/subject";
    for path in ["savepoint/early", "stop/30/last"] {
        totals.await_rows(50);
        assert_eq!(http(&format!("{url}/{path}"), None, Some("")).0, 200);
    }
    for worker in [first, second] {
        worker.end().expect(0, &["was stopped"]);
    }

    let from = |name, worker| {
        totals.worker_with(&peers, worker, "kept", &format!("--from-savepoint {name}"))
    };
    for worker in [0, 1, 2].map(|worker| from("early", worker)) {
        worker.end().expect(1, &["behind what `rows` has committed"]);
    }
    let [first, second, third] = [0, 1, 2].map(|worker| from("last", worker));
    totals.await_rows(50);
    drop(first);
    totals.hurry();
    for worker in [from("last", 0), second, third] {
        worker.end().expect(0, &["finished"]);
    }
    totals.assert_exact();
}

#[test]
fn workers_that_do_not_share_their_folder_say_so() {
    let (totals, peers) = (Totals::new(), free_addresses::<2>());
    for worker in [totals.worker(&peers, 0, "here"), totals.worker(&peers, 1, "there")] {
        worker.end().expect(1, &["there` does not hold", "one store that they share"]);
    }
}

#[test]
fn state_with_no_store_is_refused_also_for_one_worker() {
    let (totals, [address]) = (Totals::new(), free_addresses());
    for arguments in ["worker".into(), format!("submit --nimbus {address}")] {
        let mut command = totals.command(&arguments);
        command.envs([("STORM_PEERS", &*address), ("STORM_WORKER", "0")]);
        let ended = run(command.env("STORM_SECRET", "s".repeat(32)));
        assert!(ended.code != Some(0) && ended.stderr.contains("`--state`"), "{ended:#?}");
    }
}

/// These run inside `servers/storm servers/s3`, whose four slots are enough for all.
#[cfg(feature = "s3")]
mod on_storm {
    use rustix::process::{Pid, Signal, kill_process};
    use test_support::server::setting;

    use super::*;

    const SUBMIT: &str = "submit --nimbus localhost --wait --ship-env SUBJECT_TOTALS";

    /// Kills the process that has this task of the spout, and returns the file that its successor will write.
    fn kill(totals: &Totals, task: usize) -> PathBuf {
        let path = totals.path(&format!("process-{task}"));
        let process = fs::read_to_string(&path).unwrap().parse().unwrap();
        fs::remove_file(&path).unwrap();
        kill_process(Pid::from_raw(process).unwrap(), Signal::KILL).unwrap();
        path
    }

    #[test]
    #[ignore = "needs Apache Storm and an S3 server: run .ci/cluster"]
    fn rows_are_exact_through_the_death_of_each_worker() {
        let (totals, bucket) = (Totals::new(), setting("S3_URL"));
        let arguments =
            format!("{SUBMIT} --name exact -c topology.workers=2 --state {bucket}/exact");
        let names = ["AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"];
        let mut submitter = Process::start(
            totals.command(&arguments).envs(names.map(|name| (name, setting(name)))),
        );
        submitter.line("Topology `exact` is running");
        for victim in [1, 0] {
            totals.await_rows(300);
            let successor = kill(&totals, victim);
            eventually(|| successor.exists());
        }
        totals.await_rows(300);
        totals.hurry();
        submitter.end().expect(0, &["finished"]);
        totals.assert_exact();
    }

    #[test]
    #[ignore = "needs Apache Storm: run .ci/cluster"]
    fn a_folder_that_would_not_follow_a_worker_is_an_error() {
        let totals = Totals::new();
        run(totals.command(SUBMIT).env("SUBJECT_TOTALS", "relative"))
            .expect(1, &["did not start", "kept, which Storm removes"]);

        let mut submitter =
            Process::start(totals.command(SUBMIT).arg("--state").arg(totals.path("kept")));
        submitter.line("Topology `subject` is running");
        totals.await_rows(1);
        kill(&totals, 0);
        // It is as if the worker came back on another machine.
        fs::rename(totals.path("kept"), totals.path("left behind")).unwrap();
        submitter.end().expect(1, &["failed", "one store that they share"]);
    }
}
