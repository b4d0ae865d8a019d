//! A stream's edges, as one sending task has them.

use super::channel::Channel;
use super::divide::Ledgering;
use super::edge::Edge;
use super::tuples::Staged;
use crate::catch_panic;
use crate::engine::layout::Subscriber;
use crate::engine::lineage::span::{Span, Spans};
use crate::engine::{Nanos, Outbox, Shares};
use crate::grouping::Subscription;
use crate::hook::EmitInfo;
use crate::{Context, Fault, TaskId};

/// How many tuples gather on a stream that has no subscriber.
const DISCARDED: usize = 1_024;
/// Emits this far apart are not worth batching.
const SPARSE: Nanos = 100_000;

pub struct Fanout {
    ctx: Context,
    index: usize,
    name: &'static str,
    edges: Vec<Edge>,
    outbox: Outbox,
    /// Another stream of this component reaches one of the same bolts. Batching either would
    /// reorder the tuples between two tasks.
    unbatched: bool,
    beat: u64,
    /// While it is hurrying: how many tuples to send at a time, and when it last sent.
    ramp: Option<(usize, Option<Nanos>)>,
}

impl Fanout {
    pub fn new(
        ctx: &Context,
        index: usize,
        subscribers: Vec<Subscriber>,
        like: &dyn Staged,
    ) -> Result<Self, Fault> {
        let (graph, spec) = (ctx.graph(), &ctx.spec().streams[index]);
        let (mut edges, mut addressable, mut unbatched) = (Vec::new(), Vec::new(), false);
        for Subscriber { edge, router } in subscribers {
            let bolt = graph.edges[edge].to;
            unbatched |= graph.outputs(ctx.0.component).filter(|edge| edge.to == bolt).count() > 1;
            let targets = ctx.0.layout.tasks(bolt);
            let lanes = targets.iter().map(|&task| Channel::new(ctx, edge, task));
            let Some(mut router) = router else {
                addressable.extend(lanes);
                continue;
            };
            let subscription = Subscription { sender: ctx.task_id(), stream: spec, targets };
            catch_panic(|| router.prepare(ctx, &subscription)).map_err(|fault| {
                fault.within(format_args!("the grouping into `{}`", graph.components[bolt].name))
            })?;
            let mut routed = Edge::new(Some(router), lanes.collect(), like);
            // With fewer senders, some target has none beside it to make up for what it loses.
            routed.may_divert =
                graph.edges[edge].grouping.is_interchangeable && ctx.task_count() >= targets.len();
            edges.push(routed);
        }
        if !addressable.is_empty() {
            edges.push(Edge::new(None, addressable, like));
        }
        let (ctx, name, outbox) = (ctx.clone(), spec.name, Outbox::default());
        Ok(Self { ctx, index, name, edges, outbox, unbatched, beat: 0, ramp: None })
    }

    pub fn abort(&self, fault: &Fault) {
        self.ctx.host().abort("emit", fault.within(format_args!("on stream `{}`", self.name)));
    }

    pub fn is_blocked(&mut self) -> bool {
        self.edges.iter_mut().any(|edge| edge.is_blocked(self.ctx.host()))
    }

    /// Sends the next emits as they come, until they turn out to come quickly.
    pub fn hurry(&mut self) {
        self.ramp = Some((1, None));
    }

    /// Nobody else can see the tuples here, which may have sat through a long call.
    pub fn keep_alive(&mut self, staged: &Spans) {
        let beat = self.ctx.host().beat();
        if std::mem::replace(&mut self.beat, beat) != beat {
            let lanes = self.edges.iter().flat_map(|edge| &edge.lanes);
            let runs = lanes.flat_map(|lane| &lane.runs.list).chain(&staged.list);
            self.outbox.keep_alive(runs.flat_map(Span::trees));
            self.outbox.post(self.ctx.host());
        }
    }

    pub fn route(
        &mut self,
        tuples: &mut dyn Staged,
        runs: &mut Spans,
        addresses: &[TaskId],
        shares: &mut Shares,
    ) -> Result<(), Fault> {
        let (emitted, host, outbox) = (runs.covered, self.ctx.host(), &mut self.outbox);
        let observed = self.ctx.has_hooks().then(|| tuples.copy_last());
        self.ctx.0.record.sampler.offer(self.ctx.task_id(), self.name, tuples);
        if let Some((last, others)) = self.edges.split_last_mut() {
            for edge in others {
                let copy = (&mut *tuples.copy(), &mut runs.fork(shares));
                edge.route(copy, addresses, host, Ledgering { shares, outbox })?;
            }
            last.route((tuples, runs), addresses, host, Ledgering { shares, outbox })?;
        } else {
            for run in &runs.list {
                run.for_each_plain(|roots, share, _| outbox.ack(roots, share));
            }
        }

        let (mut transferred, mut targets) = (0, Vec::new());
        for lane in self.edges.iter_mut().flat_map(|edge| &mut edge.lanes) {
            let waiting = lane.runs.covered;
            let added = waiting - std::mem::replace(&mut lane.counted, waiting);
            transferred += added;
            if observed.is_some() {
                targets.extend(std::iter::repeat_n(lane.task, added));
            }
        }
        {
            let counts = &mut self.ctx.0.record.tally.lock().outputs[self.index];
            counts.emitted += emitted as u64;
            counts.transferred += transferred as u64;
        }
        if let Some(tuple) = observed.as_deref() {
            let (task, stream) = (self.ctx.task_id(), self.name);
            let info = EmitInfo { task, stream, tuple, targets: &targets };
            self.ctx.call_hooks(&mut |hook| hook.emit(&info));
        }
        Ok(())
    }

    /// Returns how many tuples to buffer before routing again.
    pub fn send(&mut self, all: bool, shares: &mut Shares) -> Result<usize, Fault> {
        let all = all || self.unbatched || self.ramp.is_some();
        let mut is_mail_due = all || self.edges.is_empty();
        for edge in &mut self.edges {
            is_mail_due |= edge.send(all, &self.ctx, shares)?;
        }
        // Each mail may wake a spout, so it goes no more often than batches do.
        if is_mail_due {
            self.outbox.post(self.ctx.host());
        }
        let appetite = self.edges.iter().map(Edge::appetite).min().unwrap_or(DISCARDED);
        self.ramp = self.ramp.and_then(|(limit, last_sent)| {
            let now = self.ctx.host().now();
            let limit =
                if last_sent.is_some_and(|sent| now - sent < SPARSE) { limit * 2 } else { 1 };
            (limit < appetite).then_some((limit, Some(now)))
        });
        let limit = self.ramp.map_or(appetite, |(limit, _)| limit);
        Ok(if self.unbatched || self.ctx.has_hooks() { 1 } else { limit })
    }
}
