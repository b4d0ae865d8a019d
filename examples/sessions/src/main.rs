//! Sessions from access logs, on the fluent chain and with no server.
//!
//! ```sh
//! cargo run --release --bin sessions-data -- /tmp/site
//! cargo run --release --bin sessions -- run --logs '/tmp/site/logs/access.log*' \
//!     --users /tmp/site/users.csv --out /tmp/site/out --state /tmp/site/state
//! head -n 3 /tmp/site/out/sessions/2026-01-01T09/*
//! ```

mod hit;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use hit::Hit;
use storm_core::{Timestamp, Topology};
use storm_files::{FileSpout, JsonLinesSink, Rolling};
use storm_macros::tuple;
use storm_stream::{Enriched, Flow, Join, Window, Windowed};

/// Finds each visitor's sessions in access logs, and writes them to a folder for each hour. With
/// `--state`, end it in any way: the next run goes on from there, and no session is written twice
#[derive(clap::Args)]
struct Arguments {
    /// Logs in the common or combined format: files, folders, or a pattern such as 'logs/access.log*'
    #[arg(long, required = true, num_args = 1.., value_name = "PATH")]
    logs: Vec<PathBuf>,
    /// A CSV file with the columns user, name and country
    #[arg(long, value_name = "FILE")]
    users: PathBuf,
    /// The folder for sessions/HOUR/, rejected/ and late/
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Waits for more lines, where it would close every session and end
    #[arg(long)]
    follow: bool,
    /// Leaves the sessions that may go on to the next run, where it would close them
    #[arg(long)]
    keep_open: bool,
    /// Tasks that keep sessions. It may differ from one run to the next
    #[arg(long, default_value_t = 2, value_name = "N")]
    parallelism: usize,
}

/// A longer pause begins a new session.
const GAP: Duration = Duration::from_secs(30 * 60);
/// Apache logs a request when it ends, with the time that it began.
const DISORDER: Duration = Duration::from_secs(5 * 60);

#[tuple]
struct User {
    user: String,
    name: String,
    country: String,
}

/// The hits and bytes of one visitor's session.
type Visit = Windowed<String, (u64, u64)>;

/// The name and country are those of a known user.
#[tuple]
struct Session {
    visitor: String,
    name: Option<String>,
    country: Option<String>,
    first: Timestamp,
    last: Timestamp,
    hits: u64,
    bytes: u64,
}

impl Session {
    fn new(Windowed { key, start, end, value: (hits, bytes) }: Visit, user: Option<User>) -> Self {
        let (name, country) =
            user.map(|user| (user.name.trim().into(), user.country.trim().into())).unzip();
        Self { visitor: key, name, country, first: start, last: end - GAP, hits, bytes }
    }
}

fn topology(Arguments { logs, users, out, follow, keep_open, parallelism }: Arguments) -> Topology {
    let flow = Flow::new().executors(parallelism);
    let folder = |name| out.join(name);

    let logs = FileSpout::new(logs, hit::parse);
    let logs = flow.spout("logs", if follow { logs.follow() } else { logs.rotating() });
    let users =
        flow.source("users", FileSpout::<User>::csv([users]).reread_if_changed()).read_first();

    let (sessions, late) = (logs.output().disorder(DISORDER))
        .options(|options| options.open_ended(keep_open))
        .key_by(|hit: &Hit| hit.visitor.clone())
        .window(Window::session(GAP))
        .fold(
            "sessions",
            (0, 0),
            |(hits, bytes): &mut (u64, u64), hit: Hit| {
                (*hits, *bytes) = (*hits + 1, bytes.saturating_add(hit.bytes))
            },
            |a: (u64, u64), b: (u64, u64)| (a.0 + b.0, a.1.saturating_add(b.1)),
        )
        .with_late();

    // 2026-01-01T09/part-….jsonl
    let hourly = Rolling::in_folder(folder("sessions"))
        .named(|it: &Session| [format!("{:.13}", it.first.to_string()), "part".into()]);
    let by_name =
        Join::left().table(|it: &Visit| it.key.clone(), |it: &User| it.user.trim().into());
    sessions
        .join_table("with-users", users, by_name)
        .map(|Enriched { left, right }| Session::new(left, right))
        .sink("hourly", JsonLinesSink::rolling(hourly));

    late.sink("late", JsonLinesSink::rolling(Rolling::in_folder(folder("late"))));
    (logs.stream(|streams| &streams.dead_letters))
        .inspect(|letter| eprintln!("warning: {}", letter.cause))
        .sink("rejected", JsonLinesSink::rolling(Rolling::in_folder(folder("rejected"))));
    flow.build()
}

fn main() -> ExitCode {
    storm_cli::App::new("sessions").run(|arguments, _config| Ok(topology(arguments)))
}
