//! A web site's folder, and what a batch computation makes of its requests.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use jiff::tz::offset;
use serde_json::{Value, json};
use tempfile::TempDir;
use test_support::sorted;

const START: i64 = 1_767_225_600;
const GAP: i64 = 1_800;
/// Users with a higher number are unknown.
const KNOWN: u32 = 30;
/// Visitors with a higher number are not signed in.
const SIGNED_IN: u32 = 40;

#[derive(Clone, Copy)]
pub struct Request {
    pub visitor: u32,
    pub second: i64,
    pub bytes: u64,
}

/// A day's requests, up to five minutes out of order.
pub fn day(number: i64, count: i64) -> Vec<Request> {
    let mut random = fastrand::Rng::with_seed((number + count) as u64);
    let request = |index| Request {
        // Some come all the time, and some seldom.
        visitor: (random.f64().powi(4) * 250.0) as u32,
        second: number * 86_400 + index * 86_400 / count - random.i64(0..=300),
        bytes: random.u64(..3),
    };
    (0..count).map(request).collect()
}

/// In both formats, and in several time zones.
pub fn lines(requests: &[Request]) -> String {
    let line = |&Request { visitor, second, bytes }: &Request| {
        let (hours, zone) =
            [(0, "+0000"), (1, "+0100"), (-7, "-0700")][second.rem_euclid(3) as usize];
        let time = offset(hours).to_datetime(time(second)).strftime("%d/%b/%Y:%H:%M:%S");
        let user = if visitor < SIGNED_IN { format!("user {visitor}") } else { "-".into() };
        let rest = ["-", "1", r#"2 "-" "Mozilla/5.0 [en] \"x\"""#][bytes as usize];
        format!("192.0.2.{visitor} - {user} [{time} {zone}] \"GET /\\\" 404 9\\\\\" 200 {rest}\n")
    };
    requests.iter().map(line).collect()
}

fn time(second: i64) -> Timestamp {
    Timestamp::from_second(START + second).unwrap()
}

/// Each session's JSON, after the name of its folder.
pub fn batch(requests: &[Request], country: &str) -> Vec<String> {
    let mut by_visitor = BTreeMap::<u32, Vec<Request>>::new();
    requests.iter().for_each(|it| by_visitor.entry(it.visitor).or_default().push(*it));
    let mut sessions = Vec::new();
    for (number, mut requests) in by_visitor {
        requests.sort_by_key(|it| it.second);
        let visitor =
            if number < SIGNED_IN { format!("user {number}") } else { format!("192.0.2.{number}") };
        for hits in requests.chunk_by(|a, b| b.second - a.second <= GAP) {
            let (first, last) = (time(hits[0].second), time(hits[hits.len() - 1].second));
            let session = json!({
                "visitor": visitor,
                "name": (number < KNOWN).then(|| format!("Zoë; No. {number}")),
                "country": (number < KNOWN).then_some(country),
                "first": first.to_string(),
                "last": last.to_string(),
                "hits": hits.len(),
                "bytes": hits.iter().map(|it| it.bytes).sum::<u64>(),
            });
            sessions.push(format!("{} {}", first.strftime("%FT%H"), canonical(session)));
        }
    }
    sorted(sessions)
}

fn canonical(mut value: Value) -> Value {
    value.sort_all_objects();
    value
}

pub struct Site(TempDir);

impl Site {
    pub fn new() -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        fs::create_dir(site.path("logs")).unwrap();
        site.save_users("Norway");
        site
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// As a spreadsheet does.
    pub fn save_users(&self, country: &str) {
        let rows = (0..KNOWN).map(|it| format!("\"Zoë; No. {it}\";user {it} ;{country};\r\n"));
        let text = format!("\u{feff}Name;User;Country;Note\r\n{};;;", String::from_iter(rows));
        fs::write(self.path("users.csv"), text).unwrap();
    }

    pub fn append(&self, log: &str, text: &str) {
        let file = File::options().create(true).append(true).open(self.path("logs").join(log));
        file.unwrap().write_all(text.as_bytes()).unwrap();
    }

    /// As logrotate does, with `compress` and `delaycompress`.
    pub fn rotate(&self, log: &str) {
        let path = |suffix: &str| self.path("logs").join(format!("{log}{suffix}"));
        for number in (2..9).rev().filter(|it| path(&format!(".{it}.gz")).exists()) {
            fs::rename(path(&format!(".{number}.gz")), path(&format!(".{}.gz", number + 1)))
                .unwrap();
        }
        if let Ok(text) = fs::read(path(".1")) {
            let mut packed =
                GzEncoder::new(File::create(path(".2.gz")).unwrap(), Compression::fast());
            packed.write_all(&text).unwrap();
            packed.finish().unwrap();
            fs::remove_file(path(".1")).unwrap();
        }
        fs::rename(path(""), path(".1")).unwrap();
        self.append(log, "");
    }

    pub fn command(&self, parallelism: usize) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sessions"));
        command.args([
            "run",
            "--logs=logs/*.log*",
            "--users=users.csv",
            "--out=out",
            "--state=state",
        ]);
        command.args(["-c", "topology.state.checkpoint.interval.ms=20"]);
        command.arg(format!("--parallelism={parallelism}"));
        command.current_dir(&self.0).stderr(Stdio::piped());
        command
    }

    /// Returns what it said.
    pub fn run(&self, parallelism: usize) -> String {
        let Output { status, stderr, .. } = self.command(parallelism).output().unwrap();
        let said = String::from_utf8(stderr).unwrap();
        assert!(status.success(), "{said}");
        said
    }

    /// The records in the finished files of a folder.
    pub fn records(&self, folder: &str) -> Vec<Value> {
        let texts = self
            .list(folder)
            .into_iter()
            .map(|name| fs::read_to_string(self.path(folder).join(name)));
        let text = String::from_iter(texts.map(Result::unwrap));
        text.lines().map(|line| canonical(serde_json::from_str(line).unwrap())).collect()
    }

    /// As [`batch`] has them.
    pub fn sessions(&self) -> Vec<String> {
        let of_hour = |hour: String| {
            let records = self.records(&format!("out/sessions/{hour}"));
            records.into_iter().map(move |session| format!("{hour} {session}"))
        };
        sorted(self.list("out/sessions").into_iter().flat_map(of_hour).collect())
    }

    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten().flatten();
        let names = entries.map(|entry| entry.file_name().into_string().unwrap());
        names.filter(|name| !name.starts_with('.')).collect()
    }
}
