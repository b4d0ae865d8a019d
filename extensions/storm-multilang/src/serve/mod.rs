//! A Rust spout or bolt as a shell component of a topology on Apache Storm.
//!
//! The component runs in a small local topology, between components that stand for Storm. So it
//! behaves as it does anywhere else, whether it acks by hand, ticks or is async.

mod bolt;
mod egress;
mod error;
mod spout;
mod writer;

use std::collections::BTreeMap;
use std::io::{self, BufReader};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fs, process, thread};

pub use bolt::ServedBolt;
pub use error::ServeError;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
pub use spout::ServedSpout;
use storm_core::topology::Options;
use storm_core::{Config, Topology};
use storm_local::{LocalCluster, Running};
use writer::StormWriter;

use crate::wire;

/// This process, as one task of a topology on Apache Storm.
pub struct StormTask {
    conf: BTreeMap<String, Value>,
    context: StormContext,
    input: wire::Reader<BufReader<io::Stdin>>,
    writer: Arc<StormWriter>,
}

#[derive(Deserialize)]
struct Handshake {
    conf: BTreeMap<String, Value>,
    context: StormContext,
    #[serde(rename = "pidDir")]
    pid_folder: PathBuf,
}

/// The names of the fields of each stream.
type Streams = BTreeMap<String, Vec<String>>;

#[derive(Deserialize)]
struct StormContext {
    taskid: u32,
    componentid: String,
    #[serde(rename = "task->component")]
    components: BTreeMap<u32, String>,
    #[serde(default, rename = "stream->outputfields")]
    outputs: Streams,
    #[serde(default, rename = "source->stream->grouping")]
    subscriptions: BTreeMap<String, BTreeMap<String, IgnoredAny>>,
    #[serde(default, rename = "source->stream->fields")]
    sources: BTreeMap<String, Streams>,
}

impl StormTask {
    /// Shakes hands with the Storm worker that started this process. Call it once, early in `main`.
    ///
    /// On Unix, whatever the program prints from then on goes to standard error, which Storm logs.
    ///
    /// # Errors
    /// If standard input does not begin with Storm's handshake.
    pub fn accept() -> Result<Self, ServeError> {
        let mut input = wire::Reader::new(BufReader::new(io::stdin()));
        let Handshake { conf, context, pid_folder } =
            input.read()?.ok_or_else(|| ServeError::Protocol("there was no handshake".into()))?;
        let writer = Arc::new(StormWriter::take_stdout()?);
        // The supervisor finds the processes to kill there.
        fs::write(pid_folder.join(process::id().to_string()), "")?;
        writer.send(&json!({ "pid": process::id() }));
        Ok(Self { conf, context, input, writer })
    }

    /// The component's id in Storm's topology, by which one program can serve several.
    pub fn component(&self) -> &str {
        &self.context.componentid
    }

    /// A value in Storm's configuration for this component.
    pub fn conf(&self, key: &str) -> Option<&Value> {
        self.conf.get(key).filter(|value| !value.is_null())
    }

    fn seconds(&self, key: &str) -> Option<Duration> {
        self.conf(key)?.as_u64().filter(|&seconds| seconds > 0).map(Duration::from_secs)
    }

    /// Makes the component one task, that knows its place among Storm's.
    fn place(&self, options: Options) -> Options {
        let StormContext { taskid, componentid, components, .. } = &self.context;
        let peers = || components.iter().filter(|(_, component)| *component == componentid);
        let mut options = options.executors(1).tasks(1);
        let index = peers().filter(|(task, _)| *task < taskid).count();
        options.hosted_as = Some((index, peers().count()));
        options
    }

    /// Storm's plain values, as keys of the user's own.
    fn config(&self) -> Config {
        let config = Config::default().give_up_after(Duration::MAX);
        self.conf.iter().fold(config, |config, (key, value)| match value {
            Value::String(text) => config.set(key, text),
            Value::Bool(_) | Value::Number(_) => config.set(key, value),
            _ => config,
        })
    }

    fn submit(&self, config: Config, topology: Topology) -> Result<Running, ServeError> {
        let name = self.conf("topology.name").and_then(Value::as_str).unwrap_or("storm");
        let submitted = LocalCluster::new().submit_inactive(name, config, topology);
        submitted.map_err(|error| self.writer.report(error.into()))
    }

    /// Hands Storm's messages to `handle` until Storm ends this process, or an error does.
    /// `release` must free any task that is waiting for Storm.
    fn converse<M: DeserializeOwned>(
        self,
        running: Running,
        mut handle: impl FnMut(M) -> Result<(), ServeError> + Send + 'static,
        release: impl Fn() + Send + Sync + 'static,
    ) -> Result<(), ServeError> {
        let Self { mut input, writer, .. } = self;
        let (verdict, killer) = (Arc::new(OnceLock::new()), running.clone());
        let stop = {
            let verdict = verdict.clone();
            Arc::new(move |why: Result<(), ServeError>| {
                verdict.get_or_init(|| why);
                // Storm is no longer there to take what a drain would give.
                killer.begin_kill(Duration::ZERO);
                release();
            })
        };
        #[cfg(unix)]
        {
            let stop = stop.clone();
            let mut signals = signal_hook::iterator::Signals::new([signal_hook::consts::SIGTERM])?;
            thread::Builder::new().spawn(move || signals.forever().for_each(|_| stop(Ok(()))))?;
        }
        thread::Builder::new().name("storm-stdin".into()).spawn(move || {
            let mut messages = std::iter::from_fn(|| input.read().transpose());
            stop(messages.try_for_each(|message| handle(message?)));
        })?;
        // A spout that is done must go on answering, or Storm would restart it.
        let outcome = running.wait().map_err(ServeError::from).and_then(|_| verdict.wait().clone());
        outcome.map_err(|error| writer.report(error))
    }
}
