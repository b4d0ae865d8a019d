//! The command line. Where `storm` has the same command, the flags are its.

use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::lookup::Lookup;
use crate::state::State;
use crate::stop::Stop;

/// Lists, watches and steers topologies, through their UI or through Apache Storm's Nimbus.
#[derive(Parser)]
#[command(version, after_help = "A UI that has a token needs it in STORM_UI_TOKEN.")]
pub struct Arguments {
    /// The UI to talk to [env: STORM_UI] [default: http://127.0.0.1:8080]
    #[arg(long, global = true, value_name = "URL")]
    pub ui: Option<String>,
    /// Talk to these Nimbus hosts instead, separated by commas [env: STORM_NIMBUS_SEEDS]
    #[arg(long, global = true, value_name = "HOST[:PORT]")]
    pub nimbus: Option<String>,
    /// Print JSON, one value on a line
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the topologies
    List,
    /// Show a live table of rates, capacity and latency. It needs a UI
    Monitor(Monitor),
    /// Show a topology's latest errors, oldest first
    #[command(alias = "get-errors")]
    Errors {
        /// The topology
        name: String,
    },
    /// Resume a topology's spouts
    Activate {
        /// The topology
        name: String,
    },
    /// Pause a topology's spouts
    Deactivate {
        /// The topology
        name: String,
    },
    /// Give components new numbers of executors, while they run
    Rebalance(Rebalance),
    /// Stop topologies, letting their tuples drain
    Kill(Kill),
    /// Stop a topology at a last checkpoint, and wait until it has
    Stop(Stop),
    /// Keep a checkpoint of a running topology under a name. It needs a UI
    Savepoint {
        /// The topology
        name: String,
        /// What to call it
        savepoint: String,
    },
    /// Print what a running topology's state has for one key. It needs a UI
    Lookup(Lookup),
    /// List a store's checkpoints, or print a state in it
    State(State),
}

#[derive(Args)]
pub struct Monitor {
    /// The topology
    pub name: String,
    /// The time between two tables
    #[arg(short, long, value_name = "SECS", default_value = "1", value_parser = interval)]
    pub interval: Duration,
    /// Show this component's tasks and streams
    #[arg(short = 'm', long, value_name = "NAME")]
    pub component: Option<String>,
    /// Show only this one of its streams
    #[arg(short, long, value_name = "NAME", requires = "component")]
    pub stream: Option<String>,
    /// Count each emit once, or once for each task that receives it
    #[arg(short, long, value_name = "WHAT", default_value = "emitted")]
    pub watch: Watch,
    /// Stop after this many tables [default: when the topology ends]
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub count: Option<u64>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Watch {
    Emitted,
    Transferred,
}

#[derive(Args)]
pub struct Rebalance {
    /// The topology
    pub name: String,
    /// A component, and its new number of executors. It may be repeated
    #[arg(short, long, alias = "executor", value_name = "COMPONENT=N", value_parser = executors)]
    #[arg(required_unless_present = "num_workers")]
    pub executors: Vec<(String, usize)>,
    /// Accepted for Storm's sake. Tasks move with their queues, so there is nothing to wait for
    #[arg(short, long = "wait", alias = "wait-time", value_name = "SECS")]
    pub wait: Option<u32>,
    /// Must be the number that the topology has, which is fixed while it runs
    #[arg(short, long, value_name = "N")]
    pub num_workers: Option<usize>,
}

#[derive(Args)]
pub struct Kill {
    /// The topologies
    #[arg(required = true, value_name = "NAME")]
    pub names: Vec<String>,
    /// How long tuples may drain [default: the message timeout, or 30 through Nimbus]
    #[arg(short, long, alias = "wait-time", value_name = "SECS")]
    pub wait: Option<u32>,
    /// Go on to the next topology after an error, and exit with 0
    #[arg(short, long)]
    pub ignore_errors: bool,
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    let secs = text.parse().ok().filter(|secs| (0.1..=86_400.0).contains(secs));
    secs.map(Duration::from_secs_f64).ok_or("give a number of seconds from 0.1 to 86400")
}

fn executors(text: &str) -> Result<(String, usize), &'static str> {
    let pair = text.rsplit_once('=').and_then(|(name, n)| Some((name.to_owned(), n.parse().ok()?)));
    pair.ok_or("write it as COMPONENT=N, such as count=4")
}
