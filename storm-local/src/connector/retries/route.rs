//! What the graph says of the bolts that a spout's tuples pass.

use std::time::Duration;

use storm_core::Context;
use storm_core::topology::ComponentKind;

/// The way from a spout to a bolt that has failed a group.
#[derive(Default)]
pub struct Route {
    /// The longest that bolts which gather by tick can keep a tuple on the way.
    pub ticks: Duration,
    /// How many other spout tasks may have tuples in the same groups.
    pub other_tasks: usize,
}

impl Route {
    pub fn to(bolt: Option<&str>, ctx: &Context) -> Self {
        let (graph, below) = (ctx.graph(), below(ctx));
        let Some(end) = bolt.and_then(|bolt| graph.position(bolt)) else { return Self::default() };
        let (mut ticks, mut tasks) = (Duration::ZERO, 0);
        for (at, spec) in graph.components.iter().enumerate() {
            if at != end && !graph.downstream(at, |_| true)[end] {
                continue;
            } else if spec.kind == ComponentKind::Spout {
                tasks += spec.options.task_count();
            } else if below[at] {
                ticks = ticks.saturating_add(spec.options.tick.unwrap_or_default());
            }
        }
        Self { ticks, other_tasks: tasks.saturating_sub(1) }
    }
}

/// The tick periods of the bolts downstream of the spout.
pub fn ticks_below(ctx: &Context) -> impl Iterator<Item = Duration> {
    let components = ctx.graph().components.iter().zip(below(ctx));
    components.filter_map(|(spec, is_below)| spec.options.tick.filter(|_| is_below))
}

pub fn message_timeout(ctx: &Context) -> Duration {
    let own = ctx.graph().components[position(ctx)].options.message_timeout;
    own.unwrap_or(ctx.config().settings().message_timeout)
}

/// Whether the spout's stream of dead letters is wired or discarded.
pub fn takes_dead_letters(ctx: &Context) -> bool {
    let (graph, spout) = (ctx.graph(), position(ctx));
    graph.components[spout].streams.iter().enumerate().any(|(index, stream)| {
        stream.name == "dead_letters"
            && (stream.discarded || graph.outputs(spout).any(|edge| edge.stream == index))
    })
}

fn below(ctx: &Context) -> Vec<bool> {
    ctx.graph().downstream(position(ctx), |_| true)
}

fn position(ctx: &Context) -> usize {
    ctx.graph().position(ctx.component()).expect("its own name")
}
