//! Which tasks a submitted topology has, and where.

use std::time::{Duration, Instant};

use super::{ComponentKind, ComponentSpec, EdgeSpec, Graph};
use crate::checkpoint::Policy;
use crate::checkpoint::lookup::Queryable;
use crate::time::nanos;
use crate::{Config, TaskId};

/// With eight ticks per timeout, trees expire within an eighth of it.
const TICKS_PER_TIMEOUT: u32 = 8;
const SHORTEST_TICK: Duration = Duration::from_millis(1);
const LONGEST_TICK: Duration = Duration::from_secs(4);

/// A checked topology, with its tasks numbered and dealt to workers.
#[derive(Debug)]
pub struct Layout {
    /// What it was submitted as.
    pub name: String,
    /// What it declares.
    pub graph: Graph,
    /// What it was submitted with.
    pub config: Config,
    /// Present if the topology is stateful.
    pub checkpoints: Option<Policy>,
    /// When the run began.
    pub start: Instant,
    /// The source of all its randomness.
    pub seed: u64,
    /// The period of the clock that message timeouts use.
    pub timeout_tick: Duration,
    /// By component: whether it makes watermarks, or they reach it.
    pub watermarked: Vec<bool>,
    tasks: Vec<Vec<TaskId>>,
    placements: Vec<Placement>,
    /// For each edge, its position among its bolt's inputs.
    input_of_edge: Vec<usize>,
    /// For each ledger, its spout task and stream.
    pub ledgers: Vec<(TaskId, usize)>,
}

/// Where a task is.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    /// Its component's position in the graph.
    pub component: usize,
    /// Its worker's number.
    pub worker: usize,
    /// The ledger of a spout task's first stream. Those of its other streams follow.
    pub first_ledger: usize,
}

impl Layout {
    /// Deals the executors of a checked graph to the workers in turn.
    pub(crate) fn new(name: &str, config: Config, graph: Graph, start: Instant, seed: u64) -> Self {
        let (mut tasks, mut placements, mut ledgers) = (Vec::new(), Vec::new(), Vec::new());
        let mut workers = (0..config.settings().workers).cycle();
        for (component, spec) in graph.components.iter().enumerate() {
            let ids = (placements.len() as u32 + 1..).take(spec.options.task_count());
            let ids: Vec<_> = ids.map(TaskId::new).collect();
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
        let earlier_inputs = |(at, edge): (usize, &EdgeSpec)| {
            graph.edges[..at].iter().filter(|earlier| earlier.to == edge.to).count()
        };
        let input_of_edge = graph.edges.iter().enumerate().map(earlier_inputs).collect();
        let timeouts = graph.components.iter().filter_map(|spec| spec.options.message_timeout);
        let shortest = timeouts.fold(config.settings().message_timeout, Duration::min);
        let timeout_tick = (shortest / TICKS_PER_TIMEOUT).clamp(SHORTEST_TICK, LONGEST_TICK);
        let name = name.to_owned();
        Self {
            name,
            checkpoints: graph.checkpoints(&config),
            watermarked: graph.watermarked(),
            graph,
            config,
            start,
            seed,
            timeout_tick,
            tasks,
            placements,
            input_of_edge,
            ledgers,
        }
    }

    /// Divides tasks among executors: runs of neighbours, the longer ones first.
    pub fn split(tasks: &[TaskId], executors: usize) -> impl Iterator<Item = &[TaskId]> {
        let (each, spare) = (tasks.len() / executors, tasks.len() % executors);
        let start = move |executor: usize| executor * each + executor.min(spare);
        (0..executors).map(move |executor| &tasks[start(executor)..start(executor + 1)])
    }

    /// Every task, lowest first.
    pub fn all_tasks(&self) -> impl Iterator<Item = TaskId> {
        self.tasks.iter().flatten().copied()
    }

    /// The tasks of the component at this position. Their ids are consecutive.
    pub fn tasks(&self, component: usize) -> &[TaskId] {
        &self.tasks[component]
    }

    /// The task's position in [`all_tasks`](Self::all_tasks).
    #[inline]
    pub fn index(task: TaskId) -> usize {
        task.number() as usize - 1
    }

    /// Where the task is.
    pub fn placement(&self, task: TaskId) -> Placement {
        self.placements[Self::index(task)]
    }

    /// The task's position among its component's tasks, and how many those are.
    pub fn rank(&self, task: TaskId) -> (usize, usize) {
        let siblings = self.tasks(self.placement(task).component);
        ((task.number() - siblings[0].number()) as usize, siblings.len())
    }

    /// The task's component.
    pub fn spec(&self, task: TaskId) -> &ComponentSpec {
        &self.graph.components[self.placement(task).component]
    }

    /// The states of the component at this position.
    pub fn queryables(&self, component: usize) -> &[Queryable] {
        &self.graph.components[component].queryables
    }

    /// The edge's position among its bolt's inputs.
    #[inline]
    pub(crate) fn input_of(&self, edge: usize) -> usize {
        self.input_of_edge[edge]
    }

    /// The message timeout that applies to the task.
    pub fn message_timeout(&self, task: TaskId) -> Duration {
        self.spec(task).options.message_timeout.unwrap_or(self.config.settings().message_timeout)
    }

    /// The queue capacity that applies to the task.
    pub fn queue_capacity(&self, task: TaskId) -> usize {
        self.spec(task).options.queue_capacity.unwrap_or(self.config.settings().queue_capacity)
    }

    /// The least number of timeout ticks that is sure to cover `time`.
    pub(crate) fn timeout_ticks(&self, time: Duration) -> u64 {
        nanos(time).div_ceil(nanos(self.timeout_tick)) + 1
    }
}
