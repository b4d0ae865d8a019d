//! What each subcommand does with a topology.

use std::env::{self, VarError};
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::OnceLock;
use std::time::Duration;

use storm_cluster::{PeerList, StormSubmitter};
use storm_core::{Config, End, Topology};
use storm_local::{LocalCluster, Running};
use storm_ui::{Server, Ui, UiError};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::arguments::{Action, Run, SHIPPED_SETTINGS, Submit, UiAddress};
use crate::diagram::Format;
use crate::error::{Error, say};
use crate::settings::Settings;
use crate::signals::Stopper;
use crate::state::Location;

const TOKEN_VARIABLE: &str = "STORM_UI_TOKEN";
/// What a shell reports for a command that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

pub struct Job {
    pub name: String,
    pub config: Config,
    pub topology: Topology,
    pub settings: Settings,
    pub state: Option<Location>,
    /// How long a kill waits, unless told otherwise.
    pub drain: Duration,
}

pub fn execute(action: Action, job: Job) -> Result<ExitCode, Error> {
    match action {
        Action::Run(options) => run(&options, job),
        Action::Worker(options) => worker(&options, job),
        Action::Submit(options) => submit(options, job),
        Action::Check => check(job),
        Action::Graph(options) => graph(options.format, &job),
    }
}

pub fn log_to_stderr() -> Result<(), Error> {
    let filter = match variable("RUST_LOG")? {
        None => Targets::new().with_default(Level::INFO),
        Some(filter) => filter.parse().map_err(|cause| {
            Error::usage(format!("RUST_LOG is wrong ({cause}); write it as `warn,my_crate=debug`"))
        })?,
    };
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).log_internal_errors(false);
    // This fails only if the program has installed a subscriber of its own, which then stands.
    drop(tracing_subscriber::registry().with(lines.with_filter(filter)).try_init());
    Ok(())
}

fn run(options: &Run, job: Job) -> Result<ExitCode, Error> {
    let (cluster, stopper) = (LocalCluster::new(), Stopper::new()?);
    // The UI comes first, so that a port in use is found before any tuple has flowed.
    let server = ui(&options.ui)?.map(|ui| ui.serve(&cluster)).transpose()?;
    let running = cluster.submit(&job.name, job.config, job.topology)?;
    server.iter().for_each(announce);
    see_through(&running, stopper, options, job.drain)
}

fn worker(options: &Run, job: Job) -> Result<ExitCode, Error> {
    let peers = PeerList::from_env().map_err(|error| Error::usage(error.to_string()))?;
    let (ui, stopper) = (ui(&options.ui)?, Stopper::new()?);
    let running = peers.submit(&job.name, job.config, job.topology)?;
    let server = ui.map(|ui| ui.serve(&running)).transpose()?;
    server.iter().for_each(announce);
    see_through(&running, stopper, options, job.drain)
}

fn see_through(
    running: &Running,
    stopper: Stopper,
    options: &Run,
    default_drain: Duration,
) -> Result<ExitCode, Error> {
    let drain = options.drain.map_or(default_drain, |secs| Duration::from_secs(secs.into()));
    let ending = stopper.wait(running, drain);
    let report = ending.outcome?;
    if report.has_left {
        let rest = if report.drained { "" } else { " before its spouts had drained" };
        say(format_args!(
            "This worker has left `{}`{rest}. Any others wait for its replacement.",
            running.name()
        ));
        return Ok(ExitCode::SUCCESS);
    }
    let trees = [report.emitted, report.acked, report.failed];
    conclude(running.name(), report.end, report.drained, report.elapsed, trees)?;
    Ok(if ending.was_interrupted { INTERRUPTED.into() } else { ExitCode::SUCCESS })
}

fn submit(options: Submit, job: Job) -> Result<ExitCode, Error> {
    let Job { name, config, topology, settings, state, drain } = job;
    let seeds = if options.nimbus.is_empty() { settings.nimbus_seeds() } else { options.nimbus };
    if seeds.is_empty() {
        return Err(Error::usage(
            "no Nimbus is named; give `--nimbus HOST`, or set `nimbus.seeds`",
        ));
    }
    let mut storm = StormSubmitter::new(seeds)
        .storm_conf("topology.message.timeout.secs", drain.as_secs().clamp(1, i32::MAX as u64));
    for (key, value) in settings.for_storm() {
        storm = storm.storm_conf(key, value);
    }
    storm = settings.file().into_iter().try_fold(storm, ship_settings)?;
    storm = settings.variables().iter().chain(&options.variables).fold(storm, StormSubmitter::env);
    if let Some(state) = state {
        storm = state.variables_for_storm()?.into_iter().fold(storm, StormSubmitter::env);
    }
    storm = options.files.iter().fold(storm, StormSubmitter::file);
    storm = options.program.iter().fold(storm, StormSubmitter::program);
    if let Some(ui) = ui(&options.ui)? {
        storm = serve_from_first_worker(storm, ui)?;
    }

    let submitted = storm.submit(&name, config, topology)?;
    say(format_args!("Topology `{name}` is running on Storm, as {}.", submitted.id()));
    if let Some(address) = &options.ui.address {
        say(format_args!("Worker 0 serves the UI at {address} on its host, and logs the URL."));
    }
    if options.wait {
        let outcome = submitted.wait()?;
        let trees = [outcome.emitted, outcome.acked, outcome.failed];
        conclude(&name, outcome.end, outcome.drained, outcome.elapsed, trees)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn ship_settings(storm: StormSubmitter, file: &Path) -> Result<StormSubmitter, Error> {
    if file.is_file() {
        return Ok(storm.file_as(file, SHIPPED_SETTINGS));
    }
    // A pipe has been read to its end, so the workers would get no settings.
    Err(Error::usage(format!("{file:?} cannot be shipped; save the settings in a regular file")))
}

/// One worker's handle covers the whole topology, and two on one host could not share a port.
fn serve_from_first_worker(storm: StormSubmitter, ui: Ui) -> Result<StormSubmitter, Error> {
    let storm = if variable(TOKEN_VARIABLE)?.is_some() { storm.env(TOKEN_VARIABLE) } else { storm };
    let kept = OnceLock::new();
    Ok(storm.on_start(move |worker, running| {
        if worker == 0 {
            match ui.clone().serve(running) {
                Ok(server) => announce(kept.get_or_init(|| server)),
                Err(error) => tracing::error!("the topology runs without its UI: {error}"),
            }
        }
    }))
}

fn check(job: Job) -> Result<ExitCode, Error> {
    let store = job.config.checkpoint_policy().and_then(|policy| policy.store.clone());
    let store =
        store.ok_or_else(|| Error::usage("no state is named; give `--state DIR_OR_URL`"))?;
    let rehearsal = LocalCluster::new().rehearse(&job.name, job.config, job.topology)?;
    rehearsal.changes.iter().for_each(|change| say(format_args!("note: {change}")));
    rehearsal.refusals.iter().for_each(|refusal| say(format_args!("error: {refusal}")));
    let (verdict, code) = match rehearsal.refusals[..] {
        [] => ("can", ExitCode::SUCCESS),
        _ => ("cannot", ExitCode::FAILURE),
    };
    say(format_args!("This build of `{}` {verdict} start from `{store}`.", job.name));
    Ok(code)
}

fn graph(format: Format, job: &Job) -> Result<ExitCode, Error> {
    job.topology.check()?;
    match io::stdout().write_all(format.draw(&job.name, job.topology.graph()).as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::failed(format!("could not write the graph: {error}")))
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn ui(options: &UiAddress) -> Result<Option<Ui>, Error> {
    let Some(address) = &options.address else { return Ok(None) };
    let token = variable(TOKEN_VARIABLE)?;
    let ui = token.iter().map(|token| token.trim()).fold(Ui::new(), Ui::token);
    // A trial on any port, with nothing to show, finds a missing token before `submit` uploads.
    let (host, _port) = address.rsplit_once(':').expect("clap has checked the address");
    match ui.clone().address(format!("{host}:0")).serve(&LocalCluster::new()) {
        Err(UiError::NeedsToken(_)) => Err(Error::usage(format!(
            "the UI's address {address} is open to other machines, which could kill the topology; \
             set {TOKEN_VARIABLE} to 16 or more characters, as from `openssl rand -hex 16`, or use \
             127.0.0.1"
        ))),
        Err(error @ UiError::BadToken) => Err(Error::usage(format!("{TOKEN_VARIABLE}: {error}"))),
        _ => Ok(Some(ui.address(address))),
    }
}

fn announce(server: &Server) {
    say(format_args!("The UI is at {}", server.url()));
}

fn conclude(
    name: &str,
    end: End,
    drained: bool,
    elapsed: Duration,
    [emitted, acked, failed]: [u64; 3],
) -> Result<(), Error> {
    let how = if end == End::Killed { "was stopped" } else { "finished" };
    say(format_args!(
        "Topology `{name}` {how} after {elapsed:.1?}: {emitted} emitted, {acked} acked, {failed} failed."
    ));
    let late = "the drain was cut short, with tuples still in flight; allow it longer, with \
                `--drain` or the kill's wait";
    if drained { Ok(()) } else { Err(Error::failed(late)) }
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Result<Option<String>, Error> {
    match env::var(name) {
        Err(VarError::NotUnicode(_)) => Err(Error::usage(format!("{name} must be UTF-8 text"))),
        value => Ok(value.ok().filter(|value| !value.is_empty())),
    }
}
