//! A served component speaks the protocol as Storm expects. These tests play Storm's part.

use std::io::BufReader;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use storm_core::prelude::*;
use storm_core::topology::Options;
use storm_local::Reliable;
use storm_macros::{bolt, topology, tuple};
use storm_multilang::{Shell, StormTask, streams, wire};
use tempfile::TempDir;

use crate::support::*;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_served-word-count");

struct Task {
    child: Child,
    output: wire::Reader<BufReader<ChildStdout>>,
    _pids: TempDir,
}

impl Task {
    /// Starts the second of the component's two tasks.
    fn start(component: &str, outputs: &[&str]) -> Self {
        let mut command = Command::new(PROGRAM);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let (mut child, pids) = (command.spawn().unwrap(), tempfile::tempdir().unwrap());
        let output = wire::Reader::new(BufReader::new(child.stdout.take().unwrap()));
        let (pid, folder) = (child.id(), pids.path().to_owned());
        let mut task = Self { child, output, _pids: pids };
        task.say(json!({
            "conf": { "word.count.text": "a\nb\nc", "topology.message.timeout.secs": 3600 },
            "pidDir": folder,
            "context": {
                "taskid": 10,
                "componentid": component,
                "task->component": { "1": "java", "9": component, "10": component },
                "stream->outputfields": { "default": outputs },
                "source->stream->grouping": { "java": { "default": { "type": "SHUFFLE" } } },
                "source->stream->fields": { "java": { "default": ["sentence", "by", "number"] } },
            },
        }));
        assert_eq!(task.hear(), json!({ "pid": pid }));
        assert!(folder.join(pid.to_string()).exists());
        task
    }

    fn say(&mut self, message: Value) {
        wire::write(self.child.stdin.as_mut().unwrap(), &message).unwrap();
    }

    fn feed(&mut self, id: &str, comp: &str, stream: &str, tuple: Value) {
        self.say(json!({ "id": id, "comp": comp, "stream": stream, "task": 1, "tuple": tuple }));
    }

    fn hear(&mut self) -> Value {
        self.output.read().unwrap().unwrap()
    }

    /// Gives a spout a command, and returns its emits.
    fn turn(&mut self, command: &str, id: &Value) -> Vec<Value> {
        self.say(json!({ "command": command, "id": id }));
        std::iter::repeat_with(|| self.hear()).take_while(|it| it["command"] != "sync").collect()
    }

    fn next_emit(&mut self) -> Value {
        let mut emits = Vec::new();
        eventually(|| {
            emits = self.turn("next", &json!(""));
            !emits.is_empty()
        });
        emits.remove(0)
    }

    fn succeeds(mut self) -> bool {
        self.child.wait().unwrap().success()
    }
}

#[test]
fn a_bolt_matches_fields_by_name_and_anchors_before_it_acks() {
    let mut task = Task::start("split", &["number", "word"]);
    task.feed("-7", "java", "default", json!(["a b", "ada", 3]));
    for word in ["a", "b"] {
        let emit = json!({
            "command": "emit", "stream": "default", "tuple": [3, word], "anchors": ["-7"],
            "need_task_ids": false,
        });
        assert_eq!(task.hear(), emit);
    }
    assert_eq!(task.hear(), json!({ "command": "ack", "id": "-7" }));
    assert!(task.succeeds());
}

#[test]
fn a_bolt_acks_ticks_and_answers_heartbeats() {
    let mut task = Task::start("split", &["number", "word"]);
    task.feed("1", "__system", "__tick", json!([1]));
    assert_eq!(task.hear(), json!({ "command": "ack", "id": "1" }));
    task.say(json!({ "id": "2", "comp": null, "stream": "__heartbeat", "task": -1, "tuple": [] }));
    assert_eq!(task.hear(), json!({ "command": "sync" }));
    assert!(task.succeeds());
}

#[test]
fn an_error_or_an_unfit_input_is_reported_and_fails_only_its_tuple() {
    let mut task = Task::start("split", &["number", "word"]);
    for (tuple, cause) in [
        (json!(["\0", "ada", 1]), "`split`: a sentence has a NUL"),
        (json!(["a", "ada", "one"]), "the value of `number` does not fit"),
    ] {
        task.feed("1", "java", "default", tuple);
        assert_mentions(task.hear(), &["error", cause]);
        assert_eq!(task.hear(), json!({ "command": "fail", "id": "1" }));
    }
    assert!(task.succeeds());
}

#[test]
fn fields_that_java_declares_otherwise_are_an_error_at_the_start() {
    let mut task = Task::start("split", &["number", "token"]);
    assert_mentions(task.hear(), &["error", "word: String", "token", "declareOutputFields"]);
    assert!(!task.succeeds());
}

#[test]
fn a_spout_emits_its_own_share_replays_and_answers_once_it_is_done() {
    let mut task = Task::start("sentences", &["sentence", "number"]);
    assert!(task.turn("activate", &json!("")).is_empty());
    let first = task.next_emit();
    assert_eq!(first["tuple"], json!(["b", 1]));
    // The spout prints when it hears of this, which must not reach the protocol.
    task.turn("fail", &first["id"]);
    let replay = task.next_emit();
    assert_eq!(replay["tuple"], first["tuple"]);
    task.turn("ack", &replay["id"]);
    for command in ["next", "deactivate", "activate", "next"] {
        assert!(task.turn(command, &json!("")).is_empty());
    }
    assert!(task.succeeds());
}

#[cfg(unix)]
#[test]
fn sigterm_is_a_clean_end() {
    use rustix::process::{Pid, Signal, kill_process};

    let mut task = Task::start("sentences", &["sentence", "number"]);
    task.turn("activate", &json!(""));
    task.next_emit();
    let _still_open = task.child.stdin.take();
    kill_process(Pid::from_child(&task.child), Signal::TERM).unwrap();
    assert!(task.succeeds());
}

#[tuple]
struct Sentence {
    sentence: String,
    number: usize,
}

#[tuple]
#[derive(PartialEq)]
struct Word {
    number: usize,
    word: String,
}

#[test]
fn the_two_directions_understand_each_other() {
    let words = Log::<Word>::new();
    let sentences = (0..2_000).map(|number| Sentence { sentence: "a b".into(), number });
    let report = run(topology! {
        spout lines = Reliable::iter(sentences);
        bolt split = Shell::new(PROGRAM).timeout(FOREVER).bolt::<Word>();
        bolt words = words.clone();
        lines => split by shuffle;
        split => words by global;
    });
    assert_eq!(report.map(|report| (report.acked, report.failed)).unwrap(), (2_000, 0));
    let pair = |number| ["a", "b"].map(|word| Word { number, word: word.into() });
    assert!(words.all() == Vec::from_iter((0..2_000).flat_map(pair)));
}

struct Halve;

#[bolt]
impl Halve {
    async fn execute(&self, number: u64, halves: &mut Out<u64>, odd: &mut Out<u64>) {
        tokio::task::yield_now().await;
        if number.is_multiple_of(2) { halves.emit(number / 2) } else { odd.emit(number) }
    }
}

struct Sum(Vec<Tracked<u64>>);

#[bolt]
impl Sum {
    fn execute(&mut self, number: Tracked<u64>) {
        self.0.push(number);
    }

    fn tick(&mut self, out: &mut Out<u64>) {
        if !self.0.is_empty() {
            out.emit_anchored(&self.0, self.0.iter().map(|number| **number).sum());
            self.0.drain(..).for_each(Tracked::ack);
        }
    }
}

/// Fails the first sum, and so every number in it.
#[derive(Clone)]
struct Picky(bool);

#[bolt]
impl Picky {
    fn execute(&mut self, sum: u64, out: &mut Out<u64>) -> Result<(), Fault> {
        if std::mem::take(&mut self.0) {
            return Err(Fault::transient("not yet"));
        }
        out.emit(sum);
        Ok(())
    }
}

streams! {
    struct Halved { halves: Out<u64>, odd: Out<u64> }
}

/// The children are this test again, in processes of their own.
#[cfg(unix)]
#[test]
fn async_bolts_and_those_that_tick_and_ack_by_hand_can_be_served() {
    if std::env::var_os("SERVE").is_some() {
        let task = StormTask::accept().unwrap();
        let served = if task.component() == "halve" {
            let bolt = task.bolt_with_options(Halve, Options::default().concurrency(8));
            bolt.input::<u64>().output(|it| &it.halves).output(|it| &it.odd).serve()
        } else {
            task.bolt(Sum(Vec::new())).input::<u64>().output(|it| &it.out).serve()
        };
        return served.unwrap();
    }
    let this_test = ["--quiet", "async_bolts_and_those_that_tick"];
    let shell = Shell::new(std::env::current_exe().unwrap()).args(this_test).env("SERVE", "1");
    let (shell, odd, sums) = (shell.timeout(FOREVER), Log::<u64>::new(), Log::<u64>::new());
    let report = run(topology! {
        spout numbers = Reliable::iter(0..10_u64);
        bolt halve = shell.clone().bolt_with::<Halved>();
        bolt sum(tick = Duration::from_secs(1)) = shell.bolt::<u64>();
        bolt picky = Picky(true);
        bolt odd = odd.clone();
        bolt sums = sums.clone();
        numbers => halve by shuffle;
        halve => sum by global;
        halve.odd => odd by global;
        sum => picky by global;
        picky => sums by global;
    });
    assert!(report.unwrap().failed > 0);
    assert_eq!((odd.all(), sums.all().iter().sum()), (vec![1, 3, 5, 7, 9], 10_u64));
}
