use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};
use storm_core::topology::{ComponentKind, InvalidTopology};
use storm_core::{Failure, Fault, TaskId};

/// The alias keeps serde from borrowing it.
type Method = &'static str;

const METHODS: [Method; 23] = [
    "clone",
    "drop",
    "open",
    "activate",
    "deactivate",
    "next_tuple",
    "ack or fail",
    "fail",
    "close",
    "prepare",
    "execute",
    "emit",
    "tick",
    "woken",
    "timer",
    "barrier",
    "restore",
    "checkpoint",
    "the background",
    "flush",
    "finish",
    "cleanup",
    "a task hook",
];

fn method<'de, D: Deserializer<'de>>(source: D) -> Result<Method, D::Error> {
    let name = String::deserialize(source)?;
    Ok(METHODS.into_iter().find(|&known| known == name).unwrap_or("the handling of its tuples"))
}

/// Why a topology was not started.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SubmitError {
    /// The topology or its configuration is wrong.
    #[error(transparent)]
    Invalid(#[from] InvalidTopology),
    /// Names are kept to what Apache Storm also accepts.
    #[error("{0:?} cannot name a topology; use a non-empty name without `/`, `.`, `:` or `\\`")]
    BadName(String),
    /// A topology of this name has not ended yet.
    #[error("a topology called `{0}` is running; kill it, or choose another name")]
    NameInUse(String),
    /// A process was told to be a worker that the topology does not have.
    #[error("there is no worker {worker}; `Config::workers` is {workers}, and they count from 0")]
    NoSuchWorker {
        /// The number that was given.
        worker: usize,
        /// How many there are.
        workers: usize,
    },
    /// The operating system refused a thread.
    #[error("could not start the topology's supervisor: {0}; raise the process's limits")]
    Spawn(#[from] std::io::Error),
}

/// Why a run did not succeed. Its [metrics](crate::Running::metrics) can still be read.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum RunError {
    /// A task met an error that no replay can make up for.
    #[error("{kind} `{component}` (task {task}) failed in {method}: {cause}")]
    Task {
        /// Spout or bolt.
        kind: ComponentKind,
        /// The component's name.
        component: String,
        /// The task.
        task: TaskId,
        /// What it was doing, such as `prepare`.
        #[serde(deserialize_with = "method")]
        method: Method,
        /// Its error or panic.
        cause: Fault,
    },
    /// A spout task had nothing but failures for `Config::give_up_after`.
    #[error(
        "spout `{component}` (task {task}) had only failures for {after:?}, the last: {cause}. Fix \
         the cause, return `Fault::transient` for an outage, or raise `give_up_after`"
    )]
    GaveUp {
        /// The spout's name.
        component: String,
        /// The task.
        task: TaskId,
        /// The limit that was reached.
        after: Duration,
        /// The last failure.
        cause: String,
    },
    /// Tuples that no spout can replay failed, or were dropped at a kill's deadline.
    #[error("{}", describe_loss(*.tuples, .component, .cause))]
    Lost {
        /// How many, in all.
        tuples: u64,
        /// A bolt that lost an untracked one, or a spout that has no `fail` for a tracked one.
        component: String,
        /// Why.
        cause: Failure,
    },
    /// A spout's source lost data before it could be read, as when a log was trimmed. The run went on
    /// with the rest.
    #[error("spout `{component}` (task {task}) missed some of its input: {cause}")]
    DataLost {
        /// The spout's name.
        component: String,
        /// The task.
        task: TaskId,
        /// How often that happened, and the first loss with its remedy.
        cause: String,
    },
    /// Tasks were still in a call after a kill's deadline. They clean up if it ever returns.
    #[error(
        "stuck after the deadline: {}. Make the call return sooner, or allow a longer drain",
        .0.iter().map(StuckTask::to_string).collect::<Vec<_>>().join(", ")
    )]
    Stuck(Vec<StuckTask>),
    /// Workers of a topology with no checkpoints died on the way. Their trees were replayed, but their
    /// bolts' state and any untracked tuples there are gone. If the input ended, `finish` was not
    /// called. A run that is killed has this error only if they may have had untracked tuples.
    #[error(
        "{} died during the run, so the bolts' state and any untracked tuples there are lost, and \
         the results are short. Unless it was told to leave, find the cause in that worker's log. \
         Run the topology again",
        name_workers(.workers)
    )]
    WorkerLost {
        /// Their numbers, from 0.
        workers: Vec<usize>,
    },
    /// The run ended here without word from some workers.
    #[error(
        "{} could not be reached as the run ended, so the bolts may not have finished. Check that \
         worker's process and the network",
        name_workers(.workers)
    )]
    Unreachable {
        /// Their numbers, from 0.
        workers: Vec<usize>,
    },
    /// A worker hook failed, a value in the topology panicked in `Drop`, or a worker
    /// could not start its threads or stay with its peers.
    #[error("{what}: {cause}")]
    Worker {
        /// What went wrong.
        what: String,
        /// Why.
        cause: Fault,
    },
    /// The checkpoint store failed, with more than an outage.
    #[error(
        "the checkpoint store `{store}` could not {action}: {cause}. Put that right and start \
         again, which resumes from the last checkpoint"
    )]
    Store {
        /// The store.
        store: String,
        /// What it was asked, and of which file.
        action: String,
        /// Its error.
        cause: Fault,
    },
    /// A file of the latest checkpoint is missing, or is not as it was written.
    #[error(
        "the checkpoint in `{store}` is damaged: {file} {flaw}. Put the file back from a copy, or \
         start from nothing in an empty store"
    )]
    Damaged {
        /// The store.
        store: String,
        /// The file.
        file: String,
        /// What is wrong with it.
        flaw: String,
    },
    /// The checkpoint is in a format that this build does not know.
    #[error(
        "{file} in `{store}` has format version {found}, and this program reads version {known}. \
         Run a build as new as the one that wrote it"
    )]
    StoreVersion {
        /// The store.
        store: String,
        /// The file.
        file: String,
        /// The file's version.
        found: u32,
        /// This build's.
        known: u32,
    },
    /// Another run has started on the same store, and carries on from this one's last checkpoint.
    #[error(
        "another run has taken over the checkpoints in `{store}`, so this one is fenced and has \
         stopped. If both are meant to run, give each a store of its own"
    )]
    Fenced {
        /// The store.
        store: String,
    },
    /// The other workers have rolled back, or started again, without this one. It then rolls back too.
    #[error("the checkpoints in `{store}` have moved on without this worker. Start it again")]
    Superseded {
        /// The store.
        store: String,
    },
    /// A worker does not find in its store what worker 0 wrote, or worker 0 returns to an empty one.
    #[error(
        "`{store}` does not hold the checkpoint that worker 0 started from. Give all workers one \
         store that they share, such as a bucket"
    )]
    StoreNotShared {
        /// The store.
        store: String,
    },
    /// The store was given another [owner](crate::Checkpoints::owner).
    #[error(
        "the state in `{store}` belongs to {saved:?}, and this run {}. Use another store, or empty \
         this one to start from nothing",
        .given.as_ref().map_or("names no owner".into(), |given| format!("is for {given:?}"))
    )]
    OtherOwner {
        /// The store.
        store: String,
        /// Its owner.
        saved: String,
        /// This run's.
        given: Option<String>,
    },
    /// The store has state of components that the topology lacks.
    #[error(
        "`{store}` holds state of `{}`, which this topology lacks. Bring the name back, use \
         another store, or drop the state with `Checkpoints::discard({:?})`",
        .components.join("` and `"),
        .components.first().map_or("", String::as_str)
    )]
    UnclaimedState {
        /// The store.
        store: String,
        /// Their names.
        components: Vec<String>,
    },
    /// The store lacks the savepoint or the state that was named, or has no checkpoint to look at.
    #[error(
        "`{store}` has no {wanted}; {}",
        if .known.is_empty() { "check that it is the right store".into() } else { format!("choose from `{}`", .known.join("`, `")) }
    )]
    NotInStore {
        /// The store.
        store: String,
        /// What was looked for.
        wanted: String,
        /// The names that it has of that kind.
        known: Vec<String>,
    },
    /// The run was to start from a savepoint, and exactly-once sinks have had output since.
    #[error(
        "the savepoint `{savepoint}` in `{store}` is behind what `{}` has committed, so that output \
         would be published again. To carry on from the latest checkpoint, name no savepoint. To \
         repeat the output, ask with `Checkpoints::repeat_output` or `--repeat-output`",
        .sinks.join("` and `")
    )]
    BehindSinks {
        /// The store.
        store: String,
        /// The savepoint.
        savepoint: String,
        /// Their names.
        sinks: Vec<String>,
    },
}

impl RunError {
    pub(crate) fn nothing_in(store: impl Into<String>) -> Self {
        Self::NotInStore { store: store.into(), wanted: "checkpoint".into(), known: Vec::new() }
    }
}

fn describe_loss(tuples: u64, component: &str, cause: &Failure) -> String {
    if cause.component() != Some(component) {
        return format!(
            "tuples were lost ({tuples} in all). Spout `{component}` has no `fail` to replay one \
             that failed: {cause}. Give the spout a `fail`, or build it with `Reliable`"
        );
    }
    format!(
        "untracked tuples were lost ({tuples} in all), one in bolt `{component}`: {}. Emit with an \
         id and keep acking on to have such tuples replayed",
        cause.fault().map_or(cause.to_string(), Fault::to_string)
    )
}

fn name_workers(workers: &[usize]) -> String {
    workers.iter().map(|worker| format!("worker {worker}")).collect::<Vec<_>>().join(" and ")
}

/// A task that would not end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StuckTask {
    /// The component's name.
    pub component: String,
    /// The task.
    pub task: TaskId,
    /// The method that it is in.
    #[serde(deserialize_with = "method")]
    pub method: Method,
}

impl fmt::Display for StuckTask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` (task {}) in {}", self.component, self.task, self.method)
    }
}

/// Why a running topology was not steered.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ControlError {
    /// It has ended, or is being killed.
    #[error("topology `{0}` has ended or is being killed, so it cannot be steered")]
    Ended(String),
    /// No component has this name.
    #[error("there is no component `{name}`; the topology has {}", .known.join(", "))]
    UnknownComponent {
        /// The name that was given.
        name: String,
        /// The names that there are.
        known: Vec<String>,
    },
    /// The number of executors is zero, or more than the number of tasks.
    #[error(
        "`{component}` has {tasks} tasks, so it takes 1 to {tasks} executors, not {executors}; {}",
        if *.executors == 0 { "give it at least one" } else { "declare more `tasks` to leave room to grow" }
    )]
    ExecutorCount {
        /// The component's name.
        component: String,
        /// The number that was asked for.
        executors: usize,
        /// The component's tasks.
        tasks: usize,
    },
    /// A task spent a whole message timeout in one call. The change applies when that returns.
    #[error("{0} has not answered for a message timeout; the change applies when it returns")]
    Delayed(StuckTask),
    /// The same, of some task in another process.
    #[error("worker {0} has not answered for a message timeout; the change applies when it does")]
    WorkerDelayed(usize),
    /// A savepoint was asked of a topology that has no checkpoint store.
    #[error(
        "topology `{0}` has no store to keep a savepoint in; name one with `Config::checkpoints` or `--state`"
    )]
    NoStore(String),
    /// The name could not be part of a file's.
    #[error(
        "{0:?} cannot name a savepoint; use up to 64 ASCII letters, digits, `-`, `_` and `.`, \
         beginning with a letter or digit"
    )]
    BadSavepointName(String),
    /// The store has a savepoint of this name, which stays as it is.
    #[error(
        "there is a savepoint `{0}` already, so none was taken; choose another name, or remove that one"
    )]
    SavepointExists(String),
    /// The run ended, or failed, before this savepoint was taken.
    #[error(
        "the run ended before the savepoint `{0}` was taken; the next start has its last checkpoint"
    )]
    EndedFirst(String),
    /// The operating system refused a thread. Nothing has changed.
    #[error("could not start an executor: {0}; use fewer executors, or raise the process's limits")]
    Spawn(#[from] std::io::Error),
}
