//! From a checked topology to its tasks.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::exchange::edge::Router;
use super::hooks::Hooks;
use super::{BoltTask, Counts, Host, SpoutTask, TaskRecord, nanos};
use crate::hook::{WorkerHook, WorkerInfo};
use crate::topology::{ComponentKind, ComponentSpec, Graph, InvalidTopology};
use crate::{Config, Context, TaskId, Topology, context};

/// With eight beats per timeout, trees expire within an eighth of it.
const BEATS_PER_TIMEOUT: u32 = 8;
const SHORTEST_BEAT: Duration = Duration::from_millis(1);
const LONGEST_BEAT: Duration = Duration::from_secs(4);

/// Which tasks a submitted topology has, and where.
#[derive(Debug)]
pub struct Layout {
    pub name: String,
    pub graph: Graph,
    pub config: Config,
    pub epoch: Instant,
    pub seed: u64,
    /// The period of the clock that message timeouts use.
    pub beat: Duration,
    tasks: Vec<Vec<TaskId>>,
    placements: Vec<Placement>,
    /// For each edge, its position among its bolt's inputs.
    pub(crate) input_of_edge: Vec<usize>,
    /// For each ledger, its spout task and stream.
    pub ledgers: Vec<(TaskId, usize)>,
}

/// Where a task is.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub component: usize,
    pub worker: usize,
    /// The ledger of a spout task's first stream. Those of its other streams follow.
    pub first_ledger: usize,
}

impl Layout {
    /// Checks a topology and deals its executors to the workers in turn.
    pub fn new(
        name: &str,
        config: Config,
        topology: Topology,
        epoch: Instant,
        seed: u64,
    ) -> Result<(Arc<Self>, TaskFactory), InvalidTopology> {
        topology.check_with(&config)?;
        let Topology { graph, factory } = topology;
        let (mut tasks, mut placements, mut ledgers) = (Vec::new(), Vec::new(), Vec::new());
        let mut workers = (0..config.settings().workers).cycle();
        for (component, spec) in graph.components.iter().enumerate() {
            let ids = (placements.len() as u32 + 1..).take(spec.options.task_count());
            let ids: Vec<_> = ids.map(TaskId).collect();
            for (executor, worker) in
                Self::split(&ids, spec.options.executor_count()).zip(&mut workers)
            {
                for &task in executor {
                    placements.push(Placement { component, worker, first_ledger: ledgers.len() });
                    if spec.kind == ComponentKind::Spout {
                        ledgers.extend((0..spec.streams.len()).map(|stream| (task, stream)));
                    }
                }
            }
            tasks.push(ids);
        }
        let earlier_inputs = |(at, edge): (usize, &crate::topology::EdgeSpec)| {
            graph.edges[..at].iter().filter(|earlier| earlier.to == edge.to).count()
        };
        let input_of_edge = graph.edges.iter().enumerate().map(earlier_inputs).collect();
        let timeouts = graph.components.iter().filter_map(|spec| spec.options.message_timeout);
        let shortest = timeouts.fold(config.settings().message_timeout, Duration::min);
        let beat = (shortest / BEATS_PER_TIMEOUT).clamp(SHORTEST_BEAT, LONGEST_BEAT);
        let name = name.to_owned();
        let layout = Self {
            name,
            graph,
            config,
            epoch,
            seed,
            beat,
            tasks,
            placements,
            input_of_edge,
            ledgers,
        };
        Ok((Arc::new(layout), factory))
    }

    /// Divides tasks among executors: runs of neighbours, the longer ones first.
    pub fn split(tasks: &[TaskId], executors: usize) -> impl Iterator<Item = &[TaskId]> {
        let (each, spare) = (tasks.len() / executors, tasks.len() % executors);
        let start = move |executor: usize| executor * each + executor.min(spare);
        (0..executors).map(move |executor| &tasks[start(executor)..start(executor + 1)])
    }

    pub fn all_tasks(&self) -> impl Iterator<Item = TaskId> {
        self.tasks.iter().flatten().copied()
    }

    pub fn tasks(&self, component: usize) -> &[TaskId] {
        &self.tasks[component]
    }

    /// The task's position in [`all_tasks`](Self::all_tasks).
    #[inline]
    pub fn index(task: TaskId) -> usize {
        task.0 as usize - 1
    }

    pub fn placement(&self, task: TaskId) -> Placement {
        self.placements[Self::index(task)]
    }

    pub fn spec(&self, task: TaskId) -> &ComponentSpec {
        &self.graph.components[self.placement(task).component]
    }

    pub fn message_timeout(&self, task: TaskId) -> Duration {
        self.spec(task).options.message_timeout.unwrap_or(self.config.settings().message_timeout)
    }

    pub fn queue_capacity(&self, task: TaskId) -> usize {
        self.spec(task).options.queue_capacity.unwrap_or(self.config.settings().queue_capacity)
    }

    /// The least number of beats that is sure to cover `time`.
    pub(crate) fn beats(&self, time: Duration) -> u64 {
        nanos(time).div_ceil(nanos(self.beat)) + 1
    }

    pub fn worker_hooks(&self) -> Vec<Box<dyn WorkerHook>> {
        self.config.worker_hooks.iter().map(|make| make()).collect()
    }

    pub fn worker_info<'a>(&'a self, worker: usize, tasks: &'a [TaskId]) -> WorkerInfo<'a> {
        WorkerInfo { topology: &self.name, worker, tasks, config: &self.config }
    }

    /// An empty record with room for the task's streams and inputs.
    pub fn record(&self, task: TaskId) -> TaskRecord {
        let record = TaskRecord::default();
        let inputs = self.graph.inputs(self.placement(task).component).count();
        record.tally.lock().inputs = vec![Counts::default(); inputs];
        record.tally.lock().outputs = vec![Counts::default(); self.spec(task).streams.len()];
        record
    }
}

/// A task that has yet to be started.
pub enum Task {
    Spout(Box<dyn SpoutTask>),
    Bolt(Box<dyn BoltTask>),
}

/// Makes tasks, with their types erased.
#[derive(Default)]
pub struct TaskFactory {
    pub(crate) components: Vec<Box<dyn Fn(TaskParts) -> Task + Send>>,
    pub(crate) edges: Vec<EdgeParts>,
}

pub(crate) struct EdgeParts {
    /// A direct edge has none.
    pub router: Option<Box<dyn Fn() -> Box<dyn Router> + Send>>,
    /// Makes the bolt's `Handler` for the edge's tuples.
    pub handler: fn() -> Box<dyn Any + Send>,
}

/// What a task is made from, besides its instance.
pub struct TaskParts {
    pub(crate) ctx: Context,
    /// By stream.
    pub(crate) subscribers: Vec<Vec<Subscriber>>,
    /// By input.
    pub(crate) handlers: Vec<Box<dyn Any + Send>>,
}

/// An edge out of a stream.
pub struct Subscriber {
    pub(crate) edge: usize,
    pub(crate) router: Option<Box<dyn Router>>,
}

impl TaskFactory {
    /// What it holds for each component, then for each edge, so that they can be dropped one by one.
    pub fn into_parts(self) -> impl Iterator<Item = Box<dyn Send>> {
        let components = self.components.into_iter().map(|it| Box::new(it) as Box<dyn Send>);
        components.chain(self.edges.into_iter().map(|it| Box::new(it) as Box<dyn Send>))
    }

    pub fn task(
        &self,
        layout: &Arc<Layout>,
        id: TaskId,
        host: Arc<dyn Host>,
        record: Arc<TaskRecord>,
    ) -> Task {
        let component = layout.placement(id).component;
        let mut subscribers: Vec<_> = layout.spec(id).streams.iter().map(|_| Vec::new()).collect();
        let mut handlers = Vec::new();
        for (edge, (spec, parts)) in layout.graph.edges.iter().zip(&self.edges).enumerate() {
            if spec.from == component {
                let router = parts.router.as_ref().map(|make| make());
                subscribers[spec.stream].push(Subscriber { edge, router });
            }
            if spec.to == component {
                handlers.push((parts.handler)());
            }
        }
        let (layout, hooks) = (layout.clone(), Hooks::default());
        let ctx = Context(Arc::new(context::Task { id, component, layout, host, record, hooks }));
        self.components[component](TaskParts { ctx, subscribers, handlers })
    }
}
