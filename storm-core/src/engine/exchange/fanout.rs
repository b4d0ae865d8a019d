//! Takes a buffer's tuples to all their subscribers, as one sending task has them.

use std::sync::Arc;

use storm_acker::Shares;

use super::emits::{Columns, Emits};
use super::group::{ChannelGroup, Outbound};
use super::route::{Route, Routed};
use super::router::Subscriber;
use crate::engine::env::TaskEnv;
use crate::engine::lineage::acks::AckBatch;
use crate::hook::EmitInfo;
use crate::time::Nanos;
use crate::{Fault, TaskId};

/// How many tuples gather on a stream that has no subscriber.
const DISCARDED: usize = 1_024;
/// Emits this far apart are not worth batching.
const SPARSE: Nanos = 100_000;

pub struct Fanout {
    env: Arc<TaskEnv>,
    outbound: Arc<Outbound>,
    /// The stream in the buffer's first column. The others follow it.
    first_stream: usize,
    routes: Vec<Route>,
    routed: Routed,
    timeout_tick: u64,
    /// While it is hurrying: how many tuples to send at a time, and when it last sent.
    ramp: Option<(usize, Option<Nanos>)>,
    /// By column: how many tuples the hooks have seen.
    observed: Vec<usize>,
    targets: Vec<TaskId>,
}

impl Fanout {
    /// `subscribers` are by column.
    pub fn new(
        outbound: Arc<Outbound>,
        first_stream: usize,
        subscribers: Vec<Vec<Subscriber>>,
    ) -> Self {
        let (env, columns) = (outbound.env.clone(), subscribers.len());
        let queue = |it: &Subscriber| env.layout.graph.edges[it.edge].queue();
        let mut feeds = Vec::new();
        for (column, mut subscribers) in subscribers.into_iter().enumerate() {
            subscribers.sort_by_key(queue);
            let last = subscribers.len().saturating_sub(1);
            feeds.extend(
                subscribers.into_iter().enumerate().map(|(at, it)| (it, column, at < last)),
            );
        }
        feeds.sort_by_key(|(subscriber, ..)| queue(subscriber));
        let mut routes = Vec::new();
        while let Some((first, ..)) = feeds.first() {
            let together = feeds.partition_point(|(other, ..)| queue(other) == queue(first));
            routes.push(Route::new(&env, &outbound.groups, feeds.drain(..together).collect()));
        }
        Self {
            env,
            outbound,
            first_stream,
            routes,
            routed: Routed { transferred: vec![0; columns], flooded: Vec::new() },
            timeout_tick: 0,
            ramp: None,
            observed: vec![0; columns],
            targets: Vec::new(),
        }
    }

    pub fn abort(&self, fault: &Fault) {
        let streams = &self.env.spec().streams[self.first_stream..][..self.observed.len()];
        let names: Vec<_> = streams.iter().map(|stream| format!("`{}`", stream.name)).collect();
        let fault = fault.within(format_args!("on stream {}", names.join(" or ")));
        self.env.host.errors.abort("emit", fault);
    }

    pub fn interrupt(&self) {
        self.env.host.signal.interrupt();
    }

    pub fn is_blocked(&mut self) -> bool {
        let any = |group: &mut ChannelGroup| {
            self.routes.iter_mut().any(|route| route.is_blocked(&self.env, group))
        };
        self.outbound.look(any).unwrap_or(false)
    }

    /// While it hurries, it sends emits as they come, until they turn out to come quickly.
    pub fn set_hurry(&mut self, hurries: bool) {
        self.ramp = hurries.then_some((1, None));
    }

    #[inline]
    pub fn has_hooks(&self) -> bool {
        self.env.hooks.any()
    }

    /// Shows the hooks each tuple that they have not seen, with the targets chosen for it.
    pub fn observe(&mut self, columns: Columns<'_, '_>, emits: &Emits, count: usize) {
        for tuple in self.observed.iter().sum()..count {
            let column = emits.order.get(tuple).map_or(0, |&column| column.into());
            let index = self.observed[column];
            self.observed[column] += 1;
            self.targets.clear();
            for route in &mut self.routes {
                route.choose_early((column, index), columns, emits, &mut self.targets);
            }
            let stream = self.env.spec().streams[self.first_stream + column].name;
            let (task, tuple) = (self.env.id, columns[column].at(index));
            let info = EmitInfo { task, stream, tuple, targets: &self.targets };
            self.env.call_hooks(|hook| hook.emit(&info));
        }
    }

    /// Moves the tuples into the channels, and sends those that are full. `may_wait` is for a call
    /// in progress, which would otherwise go on emitting.
    pub fn route(
        &mut self,
        columns: Columns<'_, '_>,
        emits: &mut Emits,
        shares: &mut Shares,
        may_wait: bool,
    ) -> Result<(), Fault> {
        self.check_addresses(emits)?;
        self.observed.fill(0);
        self.count_emits(columns);
        let (outbound, mut lineage) = (self.outbound.clone(), std::mem::take(&mut emits.lineage));
        let routed = outbound.add(|group| {
            let (env, routed) = (&*self.env, &mut self.routed);
            let ticks = env.host.timeouts.ticks();
            if std::mem::replace(&mut self.timeout_tick, ticks) != ticks {
                // Nobody else can see the tuples here, which may have sat through a long call.
                let channels = group.channels.values().flat_map(|channels| &channels.list);
                let all = channels.map(|channel| &channel.lineage).chain([&lineage]);
                group.outbox.keep_alive(all.flat_map(|lineage| lineage.roots_after(0)));
                group.post_acks(env, env.now());
            }
            let Some((last, others)) = self.routes.split_last_mut() else {
                let mut acks = AckBatch::default();
                lineage.iter().for_each(|(span, roots)| acks.ack_all(roots, span.share));
                group.outbox.add(&mut acks);
                return Ok(());
            };
            for route in others {
                let fork = &mut lineage.fork(shares);
                route.route(columns, (emits, fork), (env, group), shares, routed)?;
            }
            last.route(columns, (emits, &mut lineage), (env, group), shares, routed)?;
            if self.ramp.is_some() { group.flush(env, &mut routed.flooded) } else { Ok(()) }
        });
        emits.lineage = lineage;
        routed.transpose()?;
        self.count_transfers();
        self.adjust_ramp();
        for target in self.routed.flooded.drain(..).filter(|_| may_wait) {
            self.env.host.queues.wait_for_room(target);
        }
        Ok(())
    }

    /// How many tuples to gather before routing again.
    pub fn pile(&self) -> usize {
        self.ramp.map_or_else(|| self.full_pile(), |(pile, _)| pile)
    }

    fn full_pile(&self) -> usize {
        self.routes.iter().map(|route| route.pile).min().unwrap_or(DISCARDED)
    }

    /// Doubles a hurried pile while emits come quickly, and stops hurrying at the full size.
    fn adjust_ramp(&mut self) {
        self.ramp = self.ramp.and_then(|(pile, last_sent)| {
            let now = self.env.now();
            let pile = if last_sent.is_some_and(|sent| now - sent < SPARSE) { pile * 2 } else { 1 };
            (pile < self.full_pile().max(2)).then_some((pile, Some(now)))
        });
    }

    fn check_addresses(&self, emits: &Emits) -> Result<(), Fault> {
        for (column, addresses) in emits.addresses.iter().enumerate() {
            let is_discarded = self.routes.iter().all(|route| !route.carries(column));
            let is_known = |task| self.routes.iter().any(|route| route.addresses(column, task));
            if let Some(task) = addresses.iter().find(|&&task| !is_discarded && !is_known(task)) {
                return Err(Fault::new(format_args!(
                    "`emit_to` named task {task}, which does not subscribe; take tasks from \
                     `ctx.tasks_of`"
                )));
            }
        }
        Ok(())
    }

    fn count_emits(&self, columns: Columns<'_, '_>) {
        let (record, streams) = (&self.env.record, &self.env.spec().streams[self.first_stream..]);
        for (column, stream) in columns.iter().zip(streams).filter(|(it, _)| it.count() > 0) {
            record.sampler.offer(self.env.id, stream.name, || column.at(column.count() - 1));
        }
        let outputs = &mut record.counters.lock().outputs[self.first_stream..];
        columns.iter().zip(outputs).for_each(|(it, counts)| counts.emitted += it.count() as u64);
    }

    fn count_transfers(&mut self) {
        let outputs = &mut self.env.record.counters.lock().outputs[self.first_stream..];
        for (transferred, counts) in self.routed.transferred.iter_mut().zip(outputs) {
            counts.transferred += std::mem::take(transferred) as u64;
        }
    }
}
