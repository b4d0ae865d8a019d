//! The real binary, against a UI in the test's own process.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use serde_json::Value;
use storm_core::prelude::*;
use storm_core::topology::Options;
use storm_core::{End, TopologyBuilder};
use storm_grouping::Shuffle;
use storm_local::metrics::Status;
use storm_local::{Checkpoints, LocalCluster, Reliable, Running};
use storm_macros::{bolt, spout, topology, tuple};
use storm_ui::{Server, Ui};
use test_support::{eventually, poll_until};

/// Each would change a URL or act on a terminal, if it were not kept as text.
const ODD_TOPOLOGY: &str = "50% off? #1 \x1b[2J";
const ODD_BOLT: &str = "a/b=c é\u{9b}";
const TOKEN: &str = "correct-horse-battery";

/// Slow, and fails its first tuple.
#[derive(Clone)]
struct Slow {
    has_failed: bool,
}

#[bolt]
impl Slow {
    fn execute(&mut self, _input: u64) -> Result<(), Fault> {
        thread::sleep(Duration::from_millis(2));
        let is_first = !std::mem::replace(&mut self.has_failed, true);
        if is_first { Err(Fault::new("disk\n\x1b[31mfull")) } else { Ok(()) }
    }
}

struct Site {
    cluster: LocalCluster,
    server: Server,
}

impl Site {
    fn new() -> Self {
        let cluster = LocalCluster::new();
        let server = Ui::new().address("127.0.0.1:0").token(TOKEN).serve(&cluster).unwrap();
        Self { cluster, server }
    }

    fn submit(&self, name: &str, bolt: &str) -> Running {
        let mut builder = TopologyBuilder::new();
        let numbers = builder.spout("numbers", Options::default(), Reliable::iter(0_u64..));
        let slow = builder.bolt(bolt, Options::default().tasks(4), Slow { has_failed: false });
        builder.connect(numbers.output().to(&slow), Shuffle::default());
        let config = Config::default().max_pending(20).message_timeout(Duration::from_secs(100));
        self.cluster.submit(name, config, builder.build()).unwrap()
    }

    fn ctl(&self, arguments: &str) -> Command {
        let mut command = stormctl(arguments);
        command.env("STORM_UI", self.server.url()).env("STORM_UI_TOKEN", TOKEN);
        command
    }
}

fn stormctl(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stormctl"));
    command.args(arguments.split_whitespace()).env_clear();
    command
}

#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(!text.contains(|it: char| it.is_control() && it != '\n'), "{text:?}");
    text
}

#[track_caller]
fn json(command: &mut Command) -> Value {
    serde_json::from_str(&output(command.arg("--json"))).unwrap()
}

#[track_caller]
fn refused(command: &mut Command, cause: &str) {
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && stderr.contains(cause), "{output:?}");
    assert!(output.stdout.is_empty() && !stderr.contains("horse"), "{output:?}");
}

/// A server that gives everyone this answer.
fn impostor(answer: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten().filter(|_| !answer.is_empty()) {
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            drop(client.write_all(answer.as_bytes()));
        }
    });
    address
}

#[test]
fn a_job_is_saved_stopped_and_looked_into() {
    let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
    let ctl = |arguments: &str| {
        let mut command = site.ctl(arguments);
        command.current_dir(&folder);
        command
    };
    let (sums, topology) = test_support::Sums::below(u64::MAX);
    let config = Config::default().checkpoints(storm_local::Checkpoints::folder(folder.path()));
    let running = site.cluster.submit("sums", config, topology).unwrap();
    eventually(|| sums.seen.len() > 10);
    assert!(output(&mut ctl("savepoint sums early")).contains("has the savepoint `early`"));
    refused(&mut ctl("savepoint sums early"), "already");
    refused(&mut ctl("stop sums --savepoint a/b"), "cannot name a savepoint");
    assert!(output(&mut ctl("stop sums --savepoint last")).contains("has stopped"));
    assert_eq!(running.metrics().status, Status::Ended);

    let listing = output(&mut ctl("state ."));
    test_support::assert_mentions(
        listing,
        &["(latest)", "early", "last", "add.total", "Value<u64, u64>"],
    );
    let rows = output(&mut ctl("state . add.total --savepoint last"));
    let value = |row| serde_json::from_str::<Value>(row).unwrap()["value"].as_u64().unwrap();
    assert_eq!(rows.lines().map(value).sum::<u64>(), (1..=sums.seen.len() as u64).sum::<u64>());
    assert_eq!(json(&mut ctl("state . add.total --key 3"))["key"], 3);
    refused(&mut ctl("state . add.total --key -3"), "nothing for that key");
    refused(&mut ctl("state . add.totl"), "`add.total`");
    refused(&mut ctl("state elsewhere"), "has no checkpoint");
    output(&mut ctl("state . --remove-savepoint early"));
    let left = json(&mut ctl("state ."));
    assert_eq!((left.as_array().unwrap().len(), &left[1]["savepoint"]), (2, &"last".into()));

    site.submit("plain", "slow");
    refused(&mut ctl("savepoint plain a"), "no store");
    assert_eq!(json(&mut ctl("stop plain"))["topologyOperation"], "stop");
}

#[test]
fn lookup_prints_a_keys_value_or_says_why_not() {
    let (site, (sums, topology)) = (Site::new(), test_support::Sums::below(u64::MAX));
    let running = site.cluster.submit("sums", Config::default(), topology).unwrap();
    eventually(|| !sums.seen.is_empty());
    running.deactivate().unwrap();
    eventually(|| sums.seen.len() as u64 == running.metrics()["numbers"].total.emitted);
    let total: u64 = sums.seen.all().iter().filter(|&it| it % 4_000 == 0).map(|it| it + 1).sum();
    assert_eq!(output(&mut site.ctl("lookup sums add.total 0")), format!("{total}\n"));
    let answer = json(&mut site.ctl("lookup sums add.total 0"));
    assert_eq!(answer, serde_json::json!({ "value": total, "found": true, "checkpointed": false }));
    refused(&mut site.ctl("lookup sums add.total 4000"), "nothing for that key");
    refused(&mut site.ctl("lookup sums add.total a&b"), "keys of type u64");
    refused(&mut site.ctl("lookup sums add.sum 0"), "choose from `add.total`");
}

#[test]
fn list_shows_each_topology_and_follows_activation() {
    let site = Site::new();
    assert_eq!(output(&mut site.ctl("list")), "No topologies are running.\n");
    assert_eq!(output(&mut site.ctl("list --json")), "[]\n");
    let (orders, _summary) = (site.submit("orders", "slow"), site.submit("summary", "slow"));

    assert_eq!(output(&mut site.ctl("deactivate orders")), "Topology `orders` is deactivated.\n");
    assert_eq!(orders.metrics().status, Status::Inactive);
    let table = output(&mut site.ctl("list"));
    let starts: Vec<_> = table.lines().map(|line| &line[..26]).collect();
    let rows =
        ["NAME     STATUS    WORKERS", "orders   INACTIVE        1", "summary  ACTIVE          1"];
    assert_eq!(starts, rows);

    let id = json(&mut site.ctl("list"))[0]["id"].clone();
    assert_eq!(json(site.ctl("activate").arg(id.as_str().unwrap()))["topologyId"], id);
    assert_eq!(orders.metrics().status, Status::Active);
}

#[test]
fn rebalance_changes_all_that_it_names_or_nothing() {
    let site = Site::new();
    let running = site.submit("orders", "slow");
    output(&mut site.ctl("rebalance orders -w 10 -n 1 -e slow=3 -e numbers=1"));
    for (flags, cause) in [
        ("-e slow=5", "takes 1 to 4 executors"),
        ("-e slow=0", "give it at least one"),
        ("-e slow=2 -e slw=2", "`slw`"),
        ("-e slow=1 -e slow=2", "names `slow` twice"),
        ("-e slow", "COMPONENT=N"),
        ("-n 2 -e slow=2", "the number of workers (1) is fixed"),
    ] {
        refused(&mut site.ctl(&format!("rebalance orders {flags}")), cause);
    }
    assert_eq!(running.metrics()["slow"].executors, 3);
}

#[test]
fn kill_drains_and_a_slip_in_one_name_kills_none() {
    let site = Site::new();
    let (first, second) = (site.submit("first", "slow"), site.submit("second", "slow"));
    refused(
        &mut site.ctl("kill first secnd"),
        "no topology `secnd`; choose from `first`, `second`",
    );
    assert_eq!(first.metrics().status, Status::Active);

    assert!(output(&mut site.ctl("kill secnd first -i -w 90")).contains("1m 30s to drain"));
    assert!(output(&mut site.ctl("kill second")).contains("1m 40s to drain"));
    for report in [first, second].map(|running| running.wait().unwrap()) {
        assert_eq!((report.end, report.drained), (End::Killed, true));
    }
}

#[test]
fn names_and_errors_stay_text() {
    let site = Site::new();
    let running = site.submit(ODD_TOPOLOGY, ODD_BOLT);
    eventually(|| running.metrics()[ODD_BOLT].errors.len() == 4);

    let table = output(site.ctl("errors").arg(ODD_TOPOLOGY));
    assert_eq!(table.matches(r"disk\n\u{1b}[31mfull").count(), 4, "{table}");
    let errors = json(site.ctl("get-errors").arg(ODD_TOPOLOGY));
    assert_eq!(errors[3]["source"], ODD_BOLT);
    assert!(errors[3]["message"].as_str().unwrap().ends_with("disk\n\x1b[31mfull"));

    output(site.ctl("rebalance").args([ODD_TOPOLOGY, "-e", &format!("{ODD_BOLT}=2")]));
    assert_eq!(running.metrics()[ODD_BOLT].executors, 2);
    assert!(output(&mut site.ctl("list")).contains(r"50% off? #1 \u{1b}[2J"));
    assert!(output(site.ctl("monitor -n 1").arg(ODD_TOPOLOGY)).contains(r"a/b=c é\u{9b}"));
}

#[test]
fn monitor_marks_the_bottleneck_and_shows_tasks_and_streams() {
    let site = Site::new();
    let _running = site.submit("orders", "slow");
    eventually(|| {
        let table = output(&mut site.ctl("monitor orders -n 1"));
        table
            .lines()
            .any(|it| it.starts_with("slow ") && it.contains("1/4") && it.ends_with("bottleneck"))
    });

    let tasks = output(&mut site.ctl("monitor orders -n 1 -m slow"));
    assert_eq!(tasks.lines().skip_while(|it| !it.contains("TASK")).count(), 6, "{tasks}");
    let page = json(&mut site.ctl("monitor orders -n 1 -m numbers"));
    let stream = page["outputStats"][0]["stream"].as_str().unwrap();
    let one =
        output(site.ctl("monitor orders -n 2 -i 0.1 -m numbers -w transferred -s").arg(stream));
    let (_, streams) = one.rsplit_once("STREAM").unwrap();
    let words: Vec<_> = streams.split_whitespace().collect();
    assert!(matches!(words[..], ["TRANSFER/s", name, _] if name == stream), "{one}");
    assert_eq!(one.matches("orders is ACTIVE").count(), 2);

    refused(&mut site.ctl("monitor orders -m slw"), "no component `slw`");
    refused(&mut site.ctl("monitor orders -m numbers -s ou"), "`numbers` has no stream `ou`");
}

#[test]
fn monitor_shows_checkpoints_state_event_time_and_findings() {
    #[tuple]
    struct Reading {
        #[time]
        at: Timestamp,
    }

    /// Gives one reading, which is two hours old.
    #[derive(Clone)]
    struct Sensor;

    #[spout]
    impl Sensor {
        fn next_tuple(
            &mut self,
            has_read: &mut Position<bool>,
            out: &mut SpoutOut<Reading>,
            ctx: &Context,
        ) -> Next {
            if !std::mem::replace(&mut **has_read, true) {
                out.emit(Reading { at: ctx.timestamp() - Duration::from_secs(7_200) });
            }
            Next::Idle
        }
    }

    #[derive(Clone)]
    struct Count;

    #[bolt]
    impl Count {
        fn execute(&mut self, _reading: Reading, count: &mut State<(), u64>) {
            *count.or_default() += 1;
        }
    }

    let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
    let topology = topology! {
        spout sensor(disorder = Duration::ZERO) = Sensor;
        bolt count = Count;
        sensor => count by global;
    };
    let checkpoints = Checkpoints::folder(folder.path()).every(Duration::from_millis(50));
    let config = Config::default().metrics_window(Duration::from_millis(500));
    site.cluster.submit("readings", config.checkpoints(checkpoints), topology).unwrap();
    let is_whole = |text: &String| {
        let last = text.lines().rfind(|line| line.starts_with("count ")).unwrap();
        matches!(Vec::from_iter(last.split_whitespace())[..], [_, size, "-", "-", "2h", ..] if size.ends_with('B'))
            && ["sensor has a stalled watermark", "The last was", "is new."]
                .iter()
                .all(|it| text.contains(it))
    };
    poll_until(|| output(&mut site.ctl("monitor readings -n 1")), is_whole);
}

#[test]
fn monitor_ends_with_the_topology_or_with_its_reader() {
    let site = Site::new();
    let running = site.submit("orders", "slow");
    let start = || {
        let mut command = site.ctl("monitor orders --json -i 0.1");
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert!(lines.next().unwrap().contains(r#""status":"ACTIVE""#));
        (child, lines)
    };
    let ((mut abandoned, reader), (mut child, lines)) = (start(), start());
    drop(reader);
    assert!(abandoned.wait().unwrap().success());

    running.kill(Duration::from_secs(100)).unwrap();
    assert!(lines.last().unwrap().contains(r#""status":"ENDED""#));
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_wrong_token_or_address_is_explained_without_the_token() {
    let site = Site::new();
    refused(site.ctl("list").env_remove("STORM_UI_TOKEN"), "needs a token; set STORM_UI_TOKEN");
    refused(site.ctl("list").env("STORM_UI_TOKEN", "wrong-horse"), "refused the token");
    refused(site.ctl("list").env("STORM_UI_TOKEN", "a horse"), "has a space");
    refused(site.ctl("list --ui").arg(site.server.url() + "/#horse"), "http://HOST:PORT");
    refused(site.ctl("list").env("STORM_NIMBUS_SEEDS", impostor("")), "both a UI and a Nimbus");
    refused(&mut site.ctl("rebalance orders -e x --json"), r#"{"error":"invalid value 'x'"#);
    refused(&mut site.ctl("errors nobody --json"), r#"{"error":"there is no topology `nobody`"#);

    refused(site.ctl("list --ui").arg(impostor("")), "no answer from the UI");
    let web_page = impostor("HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\n<html>");
    refused(site.ctl("list --ui").arg(web_page), "not as a Storm UI");
    let redirect = impostor("HTTP/1.1 302 Found\r\nLocation: /\r\nContent-Length: 0\r\n\r\n");
    refused(site.ctl("list --ui").arg(redirect), "answered 302");
}

#[test]
fn nimbus_is_asked_when_it_is_named() {
    let nimbus = impostor("");
    refused(stormctl("list --nimbus").arg(&nimbus), "no leading Nimbus could be reached");
    refused(stormctl("monitor orders").env("STORM_NIMBUS_SEEDS", &nimbus), "submit it with `--ui`");
}
