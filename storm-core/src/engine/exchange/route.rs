//! One task's way to one bolt: the groupings of the edges that lead there.

use storm_acker::Shares;

use super::channels::Channels;
use super::choices::Choices;
use super::column::Column;
use super::dealer::{self, SMALLEST_HAND, SharedDealer};
use super::emits::{Columns, Emits};
use super::group::{ChannelGroup, ChannelGroups};
use super::labels::Label;
use super::router::{Router, Subscriber};
use crate::engine::env::TaskEnv;
use crate::engine::lineage::acks::AckBatch;
use crate::engine::lineage::span::Lineage;
use crate::{Fault, TaskId};

/// Tuples that are routed one by one gather in piles that stay in the first-level cache.
const SCATTERED_BYTES: usize = 24 * 1_024;
/// Below this, the fixed cost of routing would show.
const FEWEST_SCATTERED: usize = 128;
/// With many targets, each is dealt at least this many tuples at a time.
const FEWEST_DEALT: usize = 32;
/// A look at a target's queue costs about as much as routing a few tuples. With more targets than
/// this, the queues are surveyed only after so many tuples for each.
const FEW_TARGETS: usize = 16;
const TUPLES_PER_LOOK: usize = 64;

pub struct Route {
    /// The bolt's first task, and how many it has.
    first_target: TaskId,
    targets: usize,
    feeds: Vec<Feed>,
    /// The choices of several feeds, interleaved.
    merged: Choices,
    /// Whether its groupings keep away from the full queues.
    is_steering: bool,
    unsurveyed: usize,
    /// If any target would do for its tuples.
    dealer: Option<SharedDealer>,
    /// How many tuples it would like to route at a time.
    pub pile: usize,
}

/// What routing came to.
#[derive(Default)]
pub struct Routed {
    /// By column: how many tuples the targets get, in all.
    pub transferred: Vec<usize>,
    /// The targets that the task must wait for before it emits more.
    pub flooded: Vec<TaskId>,
}

/// One edge of a route.
struct Feed {
    edge: usize,
    /// Which of the buffer's columns has its tuples.
    column: usize,
    /// Whether a later route needs those tuples too.
    must_copy: bool,
    router: Option<Box<dyn Router>>,
    choices: Choices,
}

impl Route {
    /// `subscribers` all lead to one bolt. Each comes with its column, and whether it must copy it.
    pub fn new(
        env: &TaskEnv,
        groups: &ChannelGroups,
        subscribers: Vec<(Subscriber, usize, bool)>,
    ) -> Self {
        let first_edge = subscribers[0].0.edge;
        let edge = &env.layout.graph.edges[first_edge];
        let targets = env.layout.tasks(edge.to);
        let feed = |(Subscriber { edge, router }, column, must_copy)| Feed {
            edge,
            column,
            must_copy,
            router,
            choices: Choices::default(),
        };
        Self {
            first_target: targets[0],
            targets: targets.len(),
            feeds: subscribers.into_iter().map(feed).collect(),
            merged: Choices::default(),
            is_steering: false,
            unsurveyed: usize::MAX / 2,
            dealer: edge.grouping.is_interchangeable.then(|| groups.dealer(env, first_edge)),
            pile: 1,
        }
    }

    /// Whether `task` gets the column's tuples by being named.
    pub fn addresses(&self, column: usize, task: TaskId) -> bool {
        position(self.first_target, self.targets, task).is_some() && self.carries(column)
    }

    pub fn carries(&self, column: usize) -> bool {
        self.feeds.iter().any(|feed| feed.column == column)
    }

    /// Chooses for one tuple ahead of the rest, and adds its targets to the list.
    pub fn choose_early(
        &mut self,
        (column, index): (usize, usize),
        columns: Columns<'_, '_>,
        emits: &Emits,
        chosen: &mut Vec<TaskId>,
    ) {
        let (first, targets) = (self.first_target, self.targets);
        if let Some(feed) = self.feeds.iter_mut().find(|feed| feed.column == column) {
            feed.choose(columns[column], index + 1, emits, (first, targets));
            let positions = feed.choices.of_last().filter(|&position| position < targets);
            chosen.extend(positions.map(|at| TaskId::new(first.number() + at as u32)));
        }
    }

    /// Moves the tuples, or copies of them, into the group's channels. `lineage` is used up.
    pub fn route(
        &mut self,
        columns: Columns<'_, '_>,
        (emits, lineage): (&Emits, &mut Lineage),
        (env, group): (&TaskEnv, &mut ChannelGroup),
        shares: &mut Shares,
        routed: &mut Routed,
    ) -> Result<(), Fault> {
        let channels = group.channels.entry(self.feeds[0].edge).or_insert_with(|| {
            let columns = self.feeds.iter().map(|feed| (feed.edge, &*columns[feed.column]));
            Channels::new(env, columns, shares.draw())
        });
        self.unsurveyed += lineage.covered;
        if self.is_steering || self.is_survey_due() {
            self.steer(env, channels);
        }
        let emitted = lineage.covered;
        if let Some(is_gathered) = self.deal(columns, lineage, channels, shares) {
            routed.transferred[0] += emitted;
            channels.finish_adding(env, None, emits.heap_bytes, &mut routed.flooded)?;
            if is_gathered {
                // A hand's channel will not be given another soon.
                channels.send_from(SMALLEST_HAND, env, &mut routed.flooded)?;
            }
            return Ok(());
        }

        for (at, feed) in self.feeds.iter_mut().enumerate() {
            let tuples = &mut *columns[feed.column];
            let count = tuples.count();
            feed.choose(tuples, count, emits, (self.first_target, self.targets));
            routed.transferred[feed.column] += feed.choices.transfers();
            let mut copy = feed.must_copy.then(|| tuples.copy());
            channels.scatter(at, copy.as_deref_mut().unwrap_or(tuples), &feed.choices);
        }
        if columns.len() > 1 {
            self.interleave(columns.len(), &emits.order, env.id, channels);
        }
        let choices = if columns.len() > 1 { &self.merged } else { &self.feeds[0].choices };
        let mut acks = AckBatch::default();
        channels.divide(lineage, choices, shares, &mut acks);
        group.outbox.add(&mut acks);
        channels.finish_adding(env, Some(choices), emits.heap_bytes, &mut routed.flooded)?;

        self.merged.clear();
        self.feeds.iter_mut().for_each(|feed| feed.choices.clear());
        let cached = SCATTERED_BYTES / channels.tuple_size().max(1);
        let spread = channels.least_target * self.targets.div_ceil(FEW_TARGETS);
        self.pile = spread.min(cached.max(FEWEST_SCATTERED));
        Ok(())
    }

    /// Whether a full queue stands in the task's way. If so, it is woken when that changes.
    pub fn is_blocked(&mut self, env: &TaskEnv, group: &mut ChannelGroup) -> bool {
        let Some(channels) = group.channels.get_mut(&self.feeds[0].edge) else { return false };
        if !channels.blocks(env) {
            return false;
        }
        self.steer(env, channels);
        !self.is_steering
    }

    fn is_survey_due(&self) -> bool {
        self.targets <= FEW_TARGETS || self.unsurveyed >= self.targets * TUPLES_PER_LOOK
    }

    fn steer(&mut self, env: &TaskEnv, channels: &mut Channels) {
        channels.survey(env, self.dealer.is_some());
        self.unsurveyed = 0;
        let avoids = |it: &mut Feed| it.router.as_mut().is_some_and(|it| it.steer(&channels.loads));
        self.is_steering = self.feeds.iter_mut().map(avoids).fold(true, |all, one| all & one);
    }

    /// Hands out whole slices of a lone column, if its grouping need not look at them. If so,
    /// returns whether the dealer has gathered them.
    fn deal(
        &mut self,
        columns: Columns<'_, '_>,
        lineage: &mut Lineage,
        channels: &mut Channels,
        shares: &mut Shares,
    ) -> Option<bool> {
        let ([tuples], [Feed { router: Some(router), choices, must_copy, .. }]) =
            (columns, &mut self.feeds[..])
        else {
            return None;
        };
        if !choices.firsts.is_empty() {
            return None;
        }
        if !router.deal(lineage.covered, &mut channels.counts) {
            // It may have written there all the same.
            channels.counts.fill(0);
            return None;
        }
        let Channels { counts, list, loads, least_target, .. } = channels;
        let dealer = self.dealer.as_ref().filter(|_| dealer::is_wanted(counts, list));
        let is_gathered =
            dealer.is_some_and(|it| it.lock().gather(counts, list, loads, *least_target));
        // Each channel that is dealt to then gets a whole batch, which leaves with no further copy.
        let dealt_to = channels.counts.iter().filter(|&&count| count > 0).count();
        let (batch, reach) = (channels.least_target, (dealt_to + 1).min(self.targets));
        let spread = (batch * reach).min((2 * batch).max(FEWEST_DEALT * reach));
        self.pile = if is_gathered { batch } else { spread };
        let mut copy = must_copy.then(|| tuples.copy());
        channels.deal(copy.as_deref_mut().unwrap_or(*tuples), lineage, shares);
        Some(is_gathered)
    }

    /// Puts the feeds' choices in the order of the emits, and labels each tuple with its feed.
    fn interleave(&mut self, columns: usize, order: &[u16], sender: TaskId, to: &mut Channels) {
        let none = Choices::default();
        let (mut by_column, mut labels) = (vec![&none; columns], vec![Label::default(); columns]);
        for (at, feed) in self.feeds.iter().enumerate() {
            (by_column[feed.column], labels[feed.column]) = (&feed.choices, Label::new(sender, at));
        }
        self.merged.merge(&by_column, order);
        if self.feeds.len() > 1 {
            to.label(&self.merged, order, &labels);
        }
    }
}

impl Feed {
    fn choose(
        &mut self,
        tuples: &mut dyn Column,
        count: usize,
        emits: &Emits,
        to: (TaskId, usize),
    ) {
        match &mut self.router {
            Some(router) => router.choose(tuples, count, &mut self.choices),
            None if count == 0 => {}
            None => {
                self.choices.complete(&emits.addresses[self.column][..count], |&task, chosen| {
                    chosen.first = position(to.0, to.1, task);
                })
            }
        }
    }
}

/// Where `task` is among a bolt's tasks, whose ids are consecutive.
fn position(first: TaskId, targets: usize, task: TaskId) -> Option<usize> {
    Some(task.number().checked_sub(first.number())? as usize).filter(|&at| at < targets)
}
