//! The command line. Each argument here has an id that no field of the program's own can have.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use clap::{Args, Command, FromArgMatches};

use crate::diagram::Format;
use crate::error::Error;
use crate::state::{self, Location, Origin};

/// Where `submit` puts the settings file, in each worker's directory.
pub const SHIPPED_SETTINGS: &str = ".storm-cli/settings.yaml";
const FILE_VARIABLE: &str = "STORM_CONFIG";

pub enum Action {
    Run(Run),
    Submit(Submit),
    Worker(Run),
    Check,
    Graph(Graph),
}

pub struct Parsed<Own> {
    pub action: Action,
    pub sources: Sources,
    pub state: Option<Location>,
    pub origin: Option<Origin>,
    pub own: Own,
}

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = "Settings")]
pub struct Sources {
    /// Read settings from this storm.yaml [env: STORM_CONFIG]
    #[arg(id = "storm-config", long = "config", value_name = "FILE")]
    file: Option<PathBuf>,
    /// Set a key, over the file and the STORM_TOPOLOGY_* and STORM_SET_* variables
    #[arg(id = "storm-set", short = 'c', long = "set", value_name = "KEY=VALUE")]
    pub pairs: Vec<String>,
    /// Give the topology this name
    #[arg(id = "storm-name", long = "name", value_name = "NAME")]
    pub name: Option<String>,
}

#[derive(Args)]
#[group(skip)]
pub struct UiAddress {
    /// Serve the web UI, API and metrics [default: 127.0.0.1:8080]. Any address but loopback needs
    /// a token in STORM_UI_TOKEN
    #[arg(id = "storm-ui", long = "ui", value_name = "HOST:PORT", value_parser = host_and_port)]
    #[arg(num_args = 0..=1, default_missing_value = "127.0.0.1:8080")]
    pub address: Option<String>,
}

#[derive(Args)]
#[group(skip)]
pub struct Run {
    #[command(flatten)]
    pub ui: UiAddress,
    /// How long tuples may drain after SIGTERM or Ctrl-C [default: the message timeout]
    #[arg(id = "storm-drain", long = "drain", value_name = "SECS")]
    pub drain: Option<u32>,
}

#[derive(Args)]
#[group(skip)]
pub struct Submit {
    /// Each Nimbus, separated by commas [default: the setting nimbus.seeds]
    #[arg(id = "storm-nimbus", long = "nimbus", value_name = "HOST[:PORT]", value_delimiter = ',')]
    pub nimbus: Vec<String>,
    #[command(flatten)]
    pub ui: UiAddress,
    /// Ship a file, which workers find at the same relative path
    #[arg(id = "storm-ship", long = "ship", value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Give workers this environment variable, with the value that it has here
    #[arg(id = "storm-ship-env", long = "ship-env", value_name = "NAME")]
    pub variables: Vec<String>,
    /// Ship this build of the program, made for the supervisors' platform
    #[arg(id = "storm-program", long = "program", value_name = "FILE")]
    pub program: Option<PathBuf>,
    /// Wait for the run to end, and fail if it does
    #[arg(id = "storm-wait", long = "wait")]
    pub wait: bool,
}

#[derive(Args)]
#[group(skip)]
pub struct Graph {
    /// The language to write it in
    #[arg(id = "storm-format", long = "format", value_name = "FORMAT", default_value = "mermaid")]
    pub format: Format,
}

const WORKER_VARIABLES: &str = "\
Environment:
  STORM_PEERS        Every worker's host:port, separated by commas
  STORM_WORKER       This worker's position in that list, from 0
  STORM_SECRET       The workers' shared secret, from `openssl rand -hex 32`
  STORM_SECRET_FILE  A file with the secret, instead
  STORM_LISTEN       Where to listen, if not at this worker's address in the list";

impl Action {
    /// A worker on Storm repeats the submitter's arguments, whose path means nothing there.
    pub fn settings_file(&self, sources: &Sources) -> Option<PathBuf> {
        if matches!(self, Self::Submit(_)) && Path::new(SHIPPED_SETTINGS).exists() {
            return Some(SHIPPED_SETTINGS.into());
        }
        let variable = env::var_os(FILE_VARIABLE).filter(|path| !path.is_empty());
        sources.file.clone().or(variable.map(PathBuf::from))
    }
}

/// On `--help` or a wrong argument, clap ends the process.
pub fn parse<Own: Args>() -> Result<Parsed<Own>, Error> {
    let own = Own::augment_args(Command::new("topology"));
    let mut program = Command::new(&*own.get_name().to_owned().leak())
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands([
            state::offer(subcommand::<Own, Run>("run", "Run the topology in this process")?),
            state::offer(subcommand::<Own, Submit>(
                "submit",
                "Hand it to an Apache Storm cluster",
            )?),
            state::offer(subcommand::<Own, Run>(
                "worker",
                "Run one of its workers, from a peer list",
            )?)
            .after_help(WORKER_VARIABLES),
            state::offer(subcommand::<Own, ()>(
                "check",
                "Say whether this build can start from a state, and leave that as it is",
            )?),
            subcommand::<Own, Graph>("graph", "Print its graph, as Mermaid or DOT")?,
        ]);
    if let Some(about) = own.get_about() {
        program = program.about(about.clone());
    }
    if let Some(version) = own.get_version() {
        program = program.version(&*version.to_owned().leak());
    }

    let all = program.get_matches();
    let (name, matches) = all.subcommand().expect("clap requires a subcommand");
    let action = match name {
        "run" => Run::from_arg_matches(matches).map(Action::Run),
        "submit" => Submit::from_arg_matches(matches).map(Action::Submit),
        "worker" => Run::from_arg_matches(matches).map(Action::Worker),
        "check" => Ok(Action::Check),
        _ => Graph::from_arg_matches(matches).map(Action::Graph),
    };
    let (state, origin) = (Location::given(matches), Origin::given(matches)?);
    let parsed = action.and_then(|action| {
        let sources = Sources::from_arg_matches(matches)?;
        Ok(Parsed { action, sources, state, origin, own: Own::from_arg_matches(matches)? })
    });
    Ok(parsed.unwrap_or_else(|error| error.exit()))
}

fn subcommand<Own: Args, Ours: Args>(
    name: &'static str,
    about: &'static str,
) -> Result<Command, Error> {
    let command = Own::augment_args(Ours::augment_args(Command::new(name)));
    let command = Sources::augment_args(command).name(name).about(about).long_about(None);
    // clap checks this only in debug builds. In others, one of the two flags would do nothing.
    let mut seen = BTreeSet::new();
    for argument in command.get_arguments() {
        let long = argument.get_long().map(|long| format!("--{long}"));
        for flag in long.into_iter().chain(argument.get_short().map(|short| format!("-{short}"))) {
            if let Some(flag) = seen.replace(flag) {
                return Err(Error::failed(format!(
                    "the program declares `{flag}`, which `{name}` has already; rename its own"
                )));
            }
        }
    }
    Ok(command)
}

fn host_and_port(text: &str) -> Result<String, &'static str> {
    match text.rsplit_once(':') {
        Some((host, port)) if !host.is_empty() && port.parse::<u16>().is_ok() => Ok(text.into()),
        _ => Err("write it as HOST:PORT, or put a bare `--ui` after the other arguments"),
    }
}
