//! The channels from a group of tasks to every task of one bolt.

use std::collections::BTreeSet;
use std::time::Duration;

use storm_acker::Shares;

use super::batch::{Batch, Part, Tuples};
use super::channel::Channel;
use super::choices::Choices;
use super::column::{Buckets, Column};
use super::divide::Divider;
use super::encode;
use super::labels::Label;
use crate::engine::env::TaskEnv;
use crate::engine::lineage::acks::AckBatch;
use crate::engine::lineage::span::{Lineage, Roots, Span, Splitter};
use crate::grouping::Load;
use crate::{Fault, TaskId};

/// With many channels, all are sent once they hold this much between them.
const MOST_BYTES: usize = 8 << 20;

pub struct Channels {
    /// In the order of their tasks.
    pub list: Vec<Channel>,
    /// For each stream that the bolt subscribes to: its edge, and its tuples.
    columns: Vec<(usize, Box<dyn Buckets>)>,
    is_feedback: bool,
    /// The positions of the channels that may hold tuples, and the memory that those take.
    used: Vec<usize>,
    bytes: usize,
    /// The size of a recent batch, which is the best guess at the next.
    recent_batch: usize,
    /// The least batch target, as of the last survey or any batch since.
    pub least_target: usize,
    /// Room to count tuples by channel. It is all zeros between uses.
    pub counts: Vec<usize>,
    pub loads: Vec<Load>,
    /// Senders that must wait, each with a target whose queue it has filled.
    blocked: BTreeSet<(TaskId, TaskId)>,
    shares: Shares,
}

impl Channels {
    /// `columns` are the edges into one bolt, each with an example of its tuples.
    pub fn new<'a>(
        env: &TaskEnv,
        columns: impl Iterator<Item = (usize, &'a dyn Column)>,
        seed: u64,
    ) -> Self {
        let (layout, mut columns) = (&env.layout, columns.peekable());
        let edge = &layout.graph.edges[columns.peek().expect("it has an edge").0];
        let (targets, worker) = (layout.tasks(edge.to), layout.placement(env.id).worker);
        let channel = |&task| Channel::new(task, layout.placement(task).worker != worker);
        Self {
            list: targets.iter().map(channel).collect(),
            columns: columns.map(|(edge, like)| (edge, like.buckets(targets.len()))).collect(),
            is_feedback: edge.feedback,
            used: Vec::new(),
            bytes: 0,
            recent_batch: 1,
            least_target: 1,
            counts: vec![0; targets.len()],
            loads: Vec::new(),
            blocked: BTreeSet::new(),
            shares: Shares::from_seed(seed),
        }
    }

    pub fn tuple_size(&self) -> usize {
        self.columns.iter().map(|(_, buckets)| buckets.tuple_size()).max().unwrap_or(0)
    }

    /// Looks at every target's queue.
    pub fn survey(&mut self, env: &TaskEnv, has_dealer: bool) {
        let tuple_size = self.tuple_size();
        self.loads.clear();
        self.loads.extend(self.list.iter_mut().map(|channel| {
            let queue = env.host.queues.state(channel.task);
            channel.fit(queue.limit, tuple_size);
            if has_dealer {
                channel.locality = env.host.queues.locality(channel.task);
            }
            let room = queue.room.saturating_sub(channel.counted);
            Load { room, cost: Duration::from_nanos(queue.cost) }
        }));
        self.least_target = self.list.iter().map(|it| it.batch_target).min().unwrap_or(1);
    }

    /// Gives each channel as many neighbouring tuples as `counts` says.
    pub fn deal(&mut self, tuples: &mut dyn Column, lineage: &mut Lineage, shares: &mut Shares) {
        let (total, dealt) = (lineage.covered, self.counts.iter().sum::<usize>());
        assert!(dealt == total, "the grouping dealt {dealt} of {total} tuples");
        self.columns[0].1.deal(tuples, &self.counts, self.recent_batch);
        let whole = self.counts.iter().position(|&count| count == total);
        if let Some(at) = whole.filter(|&at| self.list[at].lineage.covered == 0) {
            (self.list[at].lineage, self.counts[at]) = (lineage.take(), 0);
            return;
        }
        let mut splitter = Splitter::new(lineage);
        for (channel, count) in self.list.iter_mut().zip(&mut self.counts) {
            splitter.move_to(&mut channel.lineage, std::mem::take(count), shares);
        }
    }

    /// Moves one stream's tuples to the channels that were chosen for them.
    pub fn scatter(&mut self, column: usize, tuples: &mut dyn Column, choices: &Choices) {
        self.columns[column].1.scatter(tuples, choices, self.recent_batch);
    }

    /// Labels the scattered tuples of several columns. `order` has the column of each.
    #[inline(never)]
    pub fn label(&mut self, choices: &Choices, order: &[u16], by_column: &[Label]) {
        let channels = &mut self.list[..];
        choices.for_each(order, |&column, position| {
            if let Some(channel) = channels.get_mut(position) {
                channel.labels.push(by_column[usize::from(column)]);
            }
        });
    }

    /// Gives the scattered tuples their lineage.
    pub fn divide(
        &mut self,
        lineage: &Lineage,
        choices: &Choices,
        shares: &mut Shares,
        acks: &mut AckBatch,
    ) {
        if !lineage.spans.iter().all(Span::is_untracked) {
            let (channels, counts) = (&mut self.list[..], &mut self.counts[..]);
            return Divider { channels, counts, shares, acks }.divide(lineage, choices);
        }
        for position in touched(self.list.len(), Some(choices)) {
            let lineage = &mut self.list[position].lineage;
            let count: usize = self.columns.iter().map(|(_, it)| it.count(position)).sum();
            if count > lineage.covered {
                lineage.cover(&Roots::None, 0, count - lineage.covered);
            }
        }
    }

    /// Labels and weighs what the task has just added, and sends the channels that are full.
    ///
    /// Tuples of several streams are labelled already. `heap` is the memory that they own.
    pub fn finish_adding(
        &mut self,
        env: &TaskEnv,
        choices: Option<&Choices>,
        heap: usize,
        flooded: &mut Vec<TaskId>,
    ) -> Result<(), Fault> {
        let tuple_size = self.tuple_size();
        for position in touched(self.list.len(), choices) {
            let channel = &mut self.list[position];
            let (from, to) = (channel.counted, channel.lineage.covered);
            if from == to {
                continue;
            }
            if from == 0 {
                self.used.push(position);
            }
            if self.columns.len() == 1 {
                channel.labels.extend(Label::new(env.id, 0), to - from);
            }
            let bytes = match &self.columns[..] {
                _ if heap == 0 => (to - from) * tuple_size,
                [(_, buckets)] => buckets.bytes_after(position, from),
                all => {
                    let whole = all.iter().map(|(_, buckets)| buckets.bytes_after(position, 0));
                    whole.sum::<usize>().saturating_sub(channel.bytes)
                }
            };
            (channel.counted, channel.last_sender) = (to, env.id);
            channel.bytes += bytes;
            self.bytes += bytes;
            if channel.is_full() {
                self.send(position, env, flooded)?;
            }
        }
        if self.bytes >= MOST_BYTES {
            self.flush(env, flooded)?;
        } else if self.used.len() > 2 * self.list.len() {
            self.used.sort_unstable();
            self.used.dedup();
        }
        Ok(())
    }

    /// Sends the channels that hold at least so many tuples.
    pub fn send_from(
        &mut self,
        least: usize,
        env: &TaskEnv,
        flooded: &mut Vec<TaskId>,
    ) -> Result<(), Fault> {
        let mut used = std::mem::take(&mut self.used);
        let sent = used.iter().try_for_each(|&at| {
            if self.list[at].counted < least { Ok(()) } else { self.send(at, env, flooded) }
        });
        used.retain(|&at| self.list[at].counted > 0);
        self.used = used;
        sent
    }

    pub fn is_empty(&self) -> bool {
        self.used.is_empty()
    }

    pub fn flush(&mut self, env: &TaskEnv, flooded: &mut Vec<TaskId>) -> Result<(), Fault> {
        while let Some(position) = self.used.pop() {
            self.send(position, env, flooded)?;
        }
        Ok(())
    }

    fn send(
        &mut self,
        position: usize,
        env: &TaskEnv,
        flooded: &mut Vec<TaskId>,
    ) -> Result<(), Fault> {
        let (tuple_size, channel) = (self.tuple_size(), &mut self.list[position]);
        if channel.counted == 0 {
            return Ok(());
        }
        let (labels, lineage) = (channel.labels.take(), channel.lineage.take());
        let bytes = std::mem::take(&mut channel.bytes);
        self.recent_batch = std::mem::take(&mut channel.counted).div_ceil(self.columns.len());
        self.bytes -= bytes;
        let columns = self.columns.iter_mut().map(|(edge, it)| (*edge, it.take(position)));
        let send = |batch| env.host.queues.send(channel.task, batch);
        let queue = if channel.crosses_workers {
            let (columns, graph) = (columns.collect::<Vec<_>>(), &env.layout.graph);
            let pieces = encode::into_pieces(columns, &labels, lineage, &mut self.shares, graph)?;
            pieces.into_iter().map(send).reduce(|_, latest| latest).expect("it has a tuple")
        } else {
            let parts = columns.map(|(edge, tuples)| Part::new(edge, Tuples::Typed(tuples)));
            send(Batch::new(parts.collect(), labels, lineage, bytes))
        };

        channel.fit(queue.limit, tuple_size);
        self.least_target = self.least_target.min(channel.batch_target);
        if queue.room == 0 && !self.is_feedback {
            self.blocked.insert((channel.last_sender, channel.task));
            if channel.last_sender == env.id {
                env.host.signal.interrupt();
                flooded.extend(queue.is_flooded.then_some(channel.task));
            }
        }
        Ok(())
    }

    /// Whether a queue that the task has filled is still full. If so, it is woken when that ends.
    pub fn blocks(&mut self, env: &TaskEnv) -> bool {
        loop {
            let Some(target) = self.filled_by(env.id).next() else { return false };
            if env.host.queues.wake_on_room(target) {
                return true;
            }
            self.blocked.remove(&(env.id, target));
        }
    }

    /// Whether a queue that the task has filled is flooded.
    pub fn is_flooded_by(&self, env: &TaskEnv) -> bool {
        self.filled_by(env.id).any(|target| env.host.queues.state(target).is_flooded)
    }

    fn filled_by(&self, sender: TaskId) -> impl Iterator<Item = TaskId> {
        let own = (sender, TaskId::new(0))..=(sender, TaskId::new(u32::MAX));
        self.blocked.range(own).map(|&(_, target)| target)
    }
}

/// The positions of the channels that may have been given tuples. Some may come twice.
fn touched(channels: usize, choices: Option<&Choices>) -> impl Iterator<Item = usize> {
    let few = choices.filter(|it| it.firsts.len() < channels && it.extras.is_empty());
    let (chosen, all) = few.map_or((&[][..], 0..channels), |few| (&few.firsts[..], 0..0));
    chosen.iter().copied().filter(move |&position| position < channels).chain(all)
}
