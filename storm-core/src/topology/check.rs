//! The checks that both `topology!` and the builder go through at run time.

use std::time::Duration;

use storm_acker::Root;

use super::{ComponentKind, ComponentSpec, EdgeSpec, Graph, Recovery};
use crate::Settings;
use crate::checkpoint::Policy;

/// Far more than one process has use for, and few enough to refuse a mistake before allocating.
const MAX_TASKS: usize = 10_000;

/// Everything that is wrong with a topology or its configuration.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid topology: {}", .0.iter().map(Problem::to_string).collect::<Vec<_>>().join("; "))]
pub struct InvalidTopology(Vec<Problem>);

impl InvalidTopology {
    /// The problems; there is at least one.
    pub fn problems(&self) -> &[Problem] {
        &self.0
    }

    pub(crate) fn unless_empty(problems: Vec<Problem>) -> Result<(), Self> {
        if problems.is_empty() { Ok(()) } else { Err(Self(problems)) }
    }
}

/// One thing that is wrong with a topology. Fields hold the names that the message quotes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Problem {
    #[error("it has no spout; add one")]
    NoSpout,
    #[error("a component has an empty name; give it one")]
    EmptyName,
    #[error("two components are called `{component}`; rename one")]
    RepeatedName { component: String },
    #[error("`{component}` has {executors} executors but {tasks} tasks; raise `tasks`")]
    MoreExecutorsThanTasks { component: String, executors: usize, tasks: usize },
    #[error("`{setting}` is zero in {place}; it must be greater")]
    Zero { place: String, setting: &'static str },
    #[error("`{option}` does not apply to `{component}`; it is for {meant_for}")]
    MisplacedOption { component: String, option: &'static str, meant_for: &'static str },
    #[error("bolt `{component}` has no input; wire a stream to it")]
    NoInput { component: String },
    #[error(
        "stream `{component}.{stream}` has no subscriber; wire it to a bolt, or discard it with \
         `{component}.{stream} => _;` or a call of `discard`"
    )]
    Unwired { component: String, stream: &'static str },
    #[error("bolt `{bolt}` subscribes to `{component}.{stream}` twice; remove one edge")]
    RepeatedEdge { component: String, stream: &'static str, bolt: String },
    #[error(
        "bolt `{bolt}` is grouped by keys of type `{first}` and `{second}`, so equal values would \
         reach different tasks; give the fields one type"
    )]
    MixedKeys { bolt: String, first: &'static str, second: &'static str },
    #[error("`{component}` is on a cycle; mark the edge that closes it as `feedback`")]
    Cycle { component: String },
    #[error(
        "the `feedback` edge from `{component}` to `{bolt}` closes no cycle, and would escape \
         backpressure; make it a plain edge"
    )]
    NeedlessFeedback { component: String, bolt: String },
    #[error("it has {count} {what}, and the limit is {limit}; lower the parallelism")]
    TooLarge { what: &'static str, count: usize, limit: usize },
    #[error(
        "spout `{component}` cannot go back to a checkpoint, so a restart would lose or repeat its \
         tuples. Use a connector's spout or one of your own with a `Position`, or accept that with \
         the option `at_least_once = true`"
    )]
    CannotRewind { component: String },
    #[error(
        "spout `{component}` remembers its place across restarts, but the state would start empty. \
         Name a store, as with `Config::checkpoints(Checkpoints::folder(..))`"
    )]
    PlaceWithoutStore { component: String },
    #[error(
        "it is stateful and runs on a cluster, where a restarted worker would lose state. Name a \
         store that every worker reaches, with `Config::checkpoints` or `--state`"
    )]
    ProcessesWithoutStore,
    #[error(
        "the `feedback` edge from `{component}` to `{bolt}` would hold tuples that no checkpoint \
         has. In a stateful topology, loop within one bolt, or through a topic"
    )]
    StatefulFeedback { component: String, bolt: String },
    #[error(
        "{what} of `{component}` is for stateful topologies; give a bolt state, or call \
         `Config::checkpoints`"
    )]
    NotStateful { component: String, what: &'static str },
    #[error(
        "bolt `{component}` takes state, which another engine's topology would not save; run the \
         whole topology on this one"
    )]
    HostedState { component: String },
    #[error(
        "bolt `{bolt}` goes by event time, but its tuples come from spout `{spout}`, which makes no \
         watermarks. Give that spout the option `disorder`, as in `disorder = Duration::from_secs(10)`"
    )]
    NoWatermarks { bolt: String, spout: String },
    #[error(
        "spout `{component}` is `open_ended`, so open windows are left to the next run, but nothing \
         saves them. Name a store, as with `Config::checkpoints(Checkpoints::folder(..))`"
    )]
    OpenEndWithoutStore { component: String },
    #[error(
        "spout `{component}` has a `disorder`, but its tuples have no event time. Mark a field of \
         `{tuple_type}` with `#[time]`, or have the spout parse its records into a type that has one"
    )]
    NoTime { component: String, tuple_type: &'static str },
}

pub(crate) fn setting_problems(settings: &Settings) -> Vec<Problem> {
    let zeroes = [
        ("message_timeout", settings.message_timeout.is_zero()),
        ("max_pending", settings.max_pending == Some(0)),
        ("workers", settings.workers == 0),
        ("queue_capacity", settings.queue_capacity == 0),
        ("metrics_window", settings.metrics_window.is_zero()),
    ];
    zero_problems("the `Config`", zeroes).collect()
}

/// What would make a restart wrong, or means nothing without checkpoints.
pub(crate) fn state_problems(graph: &Graph, policy: Option<&Policy>) -> Vec<Problem> {
    let name = |at: usize| graph.components[at].name.to_string();
    let Some(policy) = policy else {
        return graph.components.iter().flat_map(stateful_only).collect();
    };
    let feedback = graph.edges.iter().filter(|edge| edge.feedback);
    let mut problems: Vec<_> = feedback
        .map(|edge| Problem::StatefulFeedback { component: name(edge.from), bolt: name(edge.to) })
        .chain(zero_problems("the `Checkpoints`", [("every", policy.period.is_zero())]))
        .collect();
    for spec in &graph.components {
        problems.extend(spec.recovery.and_then(|it| recovery(spec, it, policy)));
        if spec.options.open_ended == Some(true) && policy.store.is_none() {
            problems.push(Problem::OpenEndWithoutStore { component: spec.name.to_string() });
        }
        if spec.has_state && spec.options.hosted_as.is_some() {
            problems.push(Problem::HostedState { component: spec.name.to_string() });
        }
    }
    problems
}

fn stateful_only(spec: &ComponentSpec) -> impl Iterator<Item = Problem> {
    let uses = [
        ("the option `retries`", spec.options.retries.is_some()),
        ("the option `read_first`", spec.options.read_first == Some(true)),
        ("the stream `dead_letters`", spec.streams.iter().any(|it| it.letters_of.is_some())),
    ];
    let used = uses.into_iter().filter(|&(_, is_used)| is_used);
    used.map(|(what, _)| Problem::NotStateful { component: spec.name.to_string(), what })
}

pub(crate) fn recovery(spout: &ComponentSpec, does: Recovery, policy: &Policy) -> Option<Problem> {
    let (component, is_accepted) =
        (spout.name.to_string(), spout.options.at_least_once == Some(true));
    match policy.store {
        Some(_) if !does.rewinds && !is_accepted => Some(Problem::CannotRewind { component }),
        None if does.remembers_place => Some(Problem::PlaceWithoutStore { component }),
        _ => None,
    }
}

pub(crate) fn graph_problems(graph: &Graph) -> Vec<Problem> {
    let mut problems = size_problems(graph);
    for (position, component) in graph.components.iter().enumerate() {
        if component.name.is_empty() {
            problems.push(Problem::EmptyName);
        } else if graph.position(&component.name) != Some(position) {
            problems.push(Problem::RepeatedName { component: component.name.to_string() });
        }
        check_options(component, &mut problems);
        check_inputs(graph, position, &mut problems);
        check_outputs(graph, position, &mut problems);
        problems.extend(lack_of_time(component));
        if component.needs_watermarks {
            problems.extend(lack_of_watermarks(graph, position));
        }
    }
    let on_cycle = |&at: &usize| graph.downstream(at, |edge| !edge.feedback)[at];
    if let Some(at) = (0..graph.components.len()).find(on_cycle) {
        problems.push(Problem::Cycle { component: graph.components[at].name.to_string() });
    }
    problems
}

fn lack_of_time(spec: &ComponentSpec) -> Option<Problem> {
    let uses_times = spec.options.disorder.is_some_and(|most| most < Duration::MAX);
    let lacks = uses_times && spec.kind == ComponentKind::Spout;
    let first =
        spec.streams.first().filter(|_| lacks && !spec.streams.iter().any(|it| it.has_time))?;
    Some(Problem::NoTime { component: spec.name.to_string(), tuple_type: first.tuple_type })
}

/// The spouts that make no watermarks, and whose tuples reach this bolt other than through a table or
/// as requests.
pub(crate) fn lack_of_watermarks(graph: &Graph, bolt: usize) -> impl Iterator<Item = Problem> {
    let fills_table =
        |edge: &EdgeSpec| edge.grouping.name == "all" && graph.components[edge.to].has_table;
    let spouts = graph.components.iter().enumerate().filter(move |&(at, spec)| {
        spec.kind == ComponentKind::Spout
            && spec.options.disorder.is_none()
            && !spec.makes_requests
            && graph.downstream(at, |edge| !fills_table(edge))[bolt]
    });
    spouts.map(move |(_, spout)| Problem::NoWatermarks {
        bolt: graph.components[bolt].name.to_string(),
        spout: spout.name.to_string(),
    })
}

fn zero_problems(
    place: &str,
    settings: impl IntoIterator<Item = (&'static str, bool)>,
) -> impl Iterator<Item = Problem> {
    let zeroes = settings.into_iter().filter(|&(_, is_zero)| is_zero);
    zeroes.map(move |(setting, _)| Problem::Zero { place: place.to_owned(), setting })
}

fn size_problems(graph: &Graph) -> Vec<Problem> {
    let spouts = || graph.components.iter().filter(|spec| spec.kind == ComponentKind::Spout);
    let tasks = graph.components.iter().map(|spec| spec.options.task_count());
    let ledgers = spouts().map(|spec| spec.options.task_count().saturating_mul(spec.streams.len()));
    let sizes = [
        ("tasks", tasks.fold(0, usize::saturating_add), MAX_TASKS),
        ("streams across spout tasks", ledgers.fold(0, usize::saturating_add), Root::MAX_LEDGERS),
    ];
    let too_large = sizes.into_iter().find(|&(_, count, limit)| count > limit);
    let too_large = too_large.map(|(what, count, limit)| Problem::TooLarge { what, count, limit });
    too_large.into_iter().chain(spouts().next().is_none().then_some(Problem::NoSpout)).collect()
}

fn check_options(spec: &ComponentSpec, problems: &mut Vec<Problem>) {
    let (options, component) = (&spec.options, || spec.name.to_string());
    let (executors, tasks) = (options.executor_count(), options.task_count());
    if executors > tasks && tasks > 0 {
        problems.push(Problem::MoreExecutorsThanTasks { component: component(), executors, tasks });
    }
    let zeroes = [
        ("executors", executors == 0),
        ("tasks", options.tasks == Some(0)),
        ("max_pending", options.max_pending == Some(0)),
        ("queue_capacity", options.queue_capacity == Some(0)),
        ("concurrency", options.concurrency == Some(0)),
        ("message_timeout", options.message_timeout == Some(Duration::ZERO)),
        ("tick", options.tick == Some(Duration::ZERO)),
        ("timeout", options.timeout == Some(Duration::ZERO)),
    ];
    problems.extend(zero_problems(&format!("`{}`", spec.name), zeroes));

    let spouts = (spec.kind == ComponentKind::Spout, "spouts");
    let timed_spouts = (options.disorder.is_some(), "spouts with the option `disorder`");
    let async_bolts = (!spouts.0 && spec.is_async, "bolts with an `async fn execute`");
    let given = [
        ("message_timeout", options.message_timeout.is_some(), spouts),
        ("max_pending", options.max_pending.is_some(), spouts),
        ("at_least_once", options.at_least_once.is_some(), spouts),
        ("read_first", options.read_first.is_some(), spouts),
        ("disorder", options.disorder.is_some(), spouts),
        ("idle_after", options.idle_after.is_some(), timed_spouts),
        ("open_ended", options.open_ended.is_some(), timed_spouts),
        ("max_drift", options.max_drift.is_some(), timed_spouts),
        ("max_lead", options.max_lead.is_some(), timed_spouts),
        ("queue_capacity", options.queue_capacity.is_some(), (!spouts.0, "bolts")),
        ("retries", options.retries.is_some(), (!spouts.0, "bolts")),
        ("tick", options.tick.is_some(), (spec.ticks, "bolts with a `tick` method")),
        ("concurrency", options.concurrency.is_some(), async_bolts),
        ("ordered", options.ordered.is_some(), async_bolts),
        ("timeout", options.timeout.is_some(), async_bolts),
    ];
    for (option, is_given, (applies, meant_for)) in given {
        if is_given && !applies {
            problems.push(Problem::MisplacedOption { component: component(), option, meant_for });
        }
    }
}

fn check_inputs(graph: &Graph, position: usize, problems: &mut Vec<Problem>) {
    let name = |at: usize| graph.components[at].name.to_string();
    let inputs: Vec<_> = graph.inputs(position).collect();
    let is_bolt = graph.components[position].kind == ComponentKind::Bolt;
    if is_bolt && inputs.iter().all(|edge| edge.feedback) {
        problems.push(Problem::NoInput { component: name(position) });
    }
    for (at, edge) in inputs.iter().enumerate() {
        let (component, bolt) = (name(edge.from), name(position));
        if inputs[..at].iter().any(|other| (other.from, other.stream) == (edge.from, edge.stream)) {
            let stream = graph.stream_of(edge).name;
            problems.push(Problem::RepeatedEdge { component, stream, bolt });
        } else if edge.feedback && !graph.downstream(position, |_| true)[edge.from] {
            problems.push(Problem::NeedlessFeedback { component, bolt });
        }
    }
    let mut keys = inputs.iter().filter_map(|edge| edge.grouping.key);
    if let Some((kind, first)) = keys.next()
        && let Some((_, second)) = keys.find(|&(other, _)| other != kind)
    {
        problems.push(Problem::MixedKeys { bolt: name(position), first, second });
    }
}

fn check_outputs(graph: &Graph, position: usize, problems: &mut Vec<Problem>) {
    let spec = &graph.components[position];
    for (index, stream) in spec.streams.iter().enumerate() {
        let subscribed = graph.outputs(position).any(|edge| edge.stream == index);
        if !(subscribed || stream.discarded || stream.optional) {
            let component = spec.name.to_string();
            problems.push(Problem::Unwired { component, stream: stream.name });
        }
    }
}
