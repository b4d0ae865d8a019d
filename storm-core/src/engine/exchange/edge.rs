//! One sending task's side of an edge: a grouping, and the lanes that it divides tuples among.

use std::cell::Cell;
use std::marker::PhantomData;
use std::time::Duration;

use super::channel::Channel;
use super::divide::{Choices, Ledgering, Tallies, scatter_runs};
use super::tuples::{Buckets, Staged, typed};
use crate::engine::lineage::span::Spans;
use crate::engine::{Host, Shares};
use crate::grouping::{Grouping, Load, Subscription};
use crate::{Context, Fault, TaskId, Tuple};

/// Tuples that are routed one by one are staged in piles that stay in the first-level cache.
const SCATTERED_BYTES: usize = 24 * 1_024;
/// Below this, the fixed cost of routing would show.
const FEWEST_SCATTERED: usize = 128;
const MOST_DEALT: usize = 32 * 1_024;

/// A grouping with its type erased at the level of batches, so that `choose` is inlined.
pub trait Router: Send {
    fn prepare(&mut self, ctx: &Context, subscription: &Subscription<'_>) -> Result<(), Fault>;
    fn steer(&mut self, loads: &[Load]) -> bool;
    fn deal(&mut self, tuples: usize, counts: &mut [usize]) -> bool;
    fn choose_all(&mut self, tuples: &mut dyn Staged, choices: &mut Choices);
}

pub struct Typed<T, G>(pub G, pub PhantomData<T>);

impl<T: Tuple, G: Grouping<T>> Router for Typed<T, G> {
    fn prepare(&mut self, ctx: &Context, subscription: &Subscription<'_>) -> Result<(), Fault> {
        self.0.prepare(ctx, subscription)
    }

    fn steer(&mut self, loads: &[Load]) -> bool {
        self.0.steer(loads)
    }

    fn deal(&mut self, tuples: usize, counts: &mut [usize]) -> bool {
        self.0.deal(tuples, counts)
    }

    fn choose_all(&mut self, tuples: &mut dyn Staged, choices: &mut Choices) {
        choices.fill(typed::<T>(tuples), |tuple, chosen| self.0.choose(tuple, chosen));
    }
}

/// All the edges of a direct stream share one of these, which has no router.
pub struct Edge {
    router: Option<Box<dyn Router>>,
    /// In the order of their tasks.
    pub lanes: Vec<Channel>,
    buckets: Box<dyn Buckets>,
    loads: Vec<Load>,
    counts: Vec<usize>,
    choices: Choices,
    tallies: Tallies,
    last_dealt: bool,
    pub may_divert: bool,
}

impl Edge {
    pub fn new(
        router: Option<Box<dyn Router>>,
        mut lanes: Vec<Channel>,
        like: &dyn Staged,
    ) -> Self {
        lanes.sort_by_key(|lane| lane.task);
        Self {
            router,
            buckets: like.buckets(lanes.len()),
            counts: vec![0; lanes.len()],
            tallies: Tallies::new(lanes.len()),
            lanes,
            loads: Vec::new(),
            choices: Choices::default(),
            last_dealt: false,
            may_divert: false,
        }
    }

    /// Moves the staged tuples into the lanes. `addresses` are their tasks, on a direct stream.
    pub fn route(
        &mut self,
        (tuples, runs): (&mut dyn Staged, &mut Spans),
        addresses: &[TaskId],
        host: &dyn Host,
        ledgering: Ledgering<'_>,
    ) -> Result<(), Fault> {
        self.steer(host);
        if let Some(router) = &mut self.router {
            self.counts.fill(0);
            self.last_dealt = router.deal(runs.covered, &mut self.counts);
            if self.last_dealt {
                if self.may_divert {
                    self.divert(host);
                }
                self.deal(tuples, runs, ledgering.shares);
                return Ok(());
            }
            router.choose_all(tuples, &mut self.choices);
        } else {
            let position = |task: &TaskId| self.lanes.binary_search_by_key(task, |lane| lane.task);
            if let Some(stranger) = addresses.iter().find(|task| position(task).is_err()) {
                return Err(not_a_subscriber(*stranger));
            }
            self.choices.fill(addresses, |task, chosen| chosen.first = position(task).ok());
        }
        self.scatter(tuples, runs, ledgering);
        Ok(())
    }

    /// Moves counts to the tasks that share the sender's thread, of those that were dealt to.
    fn divert(&mut self, host: &dyn Host) {
        let (lanes, counts) =
            (&self.lanes, Cell::from_mut(&mut self.counts[..]).as_slice_of_cells());
        let dealt_to =
            lanes.iter().map(|lane| lane.task).zip(counts).filter(|(_, count)| count.get() > 0);
        let nears = dealt_to.clone().filter(|&(task, _)| host.is_near(task)).cycle();
        let fars = dealt_to.filter(|&(task, _)| !host.is_near(task));
        for ((near, kept), (far, owed)) in nears.zip(fars) {
            if host.divert(far, near, owed.get()) {
                let moved = owed.take();
                kept.set(kept.get() + moved);
            }
        }
    }

    fn deal(&mut self, tuples: &mut dyn Staged, runs: &mut Spans, shares: &mut Shares) {
        let (total, dealt) = (runs.covered, self.counts.iter().sum::<usize>());
        assert!(dealt == total, "the grouping dealt {dealt} of {total} tuples");
        self.buckets.deal(tuples, &self.counts);
        let size = runs.list.len();
        let lanes = self.lanes.iter_mut().zip(&self.counts).rev();
        for (lane, &count) in lanes.filter(|&(_, &count)| count > 0) {
            lane.runs.append(runs.split_off(count, shares));
        }
        runs.list.reserve_exact(size.next_power_of_two());
    }

    fn scatter(&mut self, tuples: &mut dyn Staged, runs: &Spans, ledgering: Ledgering<'_>) {
        for (position, lane) in self.lanes.iter_mut().enumerate() {
            lane.reserve(&mut *self.buckets, position);
        }
        self.buckets.scatter(tuples, &self.choices);
        if runs.list.iter().any(|run| !run.roots.is_none()) {
            return scatter_runs(
                runs,
                &self.choices,
                &mut self.lanes,
                &mut self.tallies,
                ledgering,
            );
        }
        for (position, lane) in self.lanes.iter_mut().enumerate() {
            if let added @ 1.. = self.buckets.count(position) - lane.runs.covered {
                lane.runs.cover(&Default::default(), 0, added);
            }
        }
    }

    /// Sends the lanes that are full, or all of them. Returns whether a lane is left empty.
    pub fn send(&mut self, all: bool, ctx: &Context, shares: &mut Shares) -> Result<bool, Fault> {
        for (position, lane) in self.lanes.iter_mut().enumerate() {
            if all || lane.runs.covered >= lane.batch_size {
                lane.send(ctx, (&mut *self.buckets, position), shares)?;
            }
        }
        Ok(self.lanes.iter().any(|lane| lane.runs.covered == 0))
    }

    /// How many tuples to buffer before routing them.
    pub fn appetite(&self) -> usize {
        let smallest = self.lanes.iter().map(|lane| lane.batch_size).min().unwrap_or(1);
        if self.last_dealt {
            // Each lane that is dealt to then gets a whole batch, which leaves with no further copy.
            let dealt_to = self.counts.iter().filter(|&&count| count > 0).count();
            (smallest * (dealt_to + 1).min(self.lanes.len())).min(MOST_DEALT)
        } else {
            let cached = SCATTERED_BYTES / self.buckets.tuple_bytes().max(1);
            smallest.min(cached.max(FEWEST_SCATTERED))
        }
    }

    pub fn is_blocked(&mut self, host: &dyn Host) -> bool {
        let full = self.lanes.iter_mut().fold(false, |full, lane| lane.awaits_room(host) | full);
        full && !self.steer(host)
    }

    fn steer(&mut self, host: &dyn Host) -> bool {
        let tuple_bytes = self.buckets.tuple_bytes();
        self.loads.clear();
        self.loads.extend(self.lanes.iter_mut().map(|lane| {
            let capacity = lane.survey(host, tuple_bytes);
            let room = capacity.window.saturating_sub(capacity.queued + lane.runs.covered);
            Load { room, cost: Duration::from_nanos(capacity.cost) }
        }));
        self.router.as_mut().is_some_and(|router| router.steer(&self.loads))
    }
}

#[cold]
fn not_a_subscriber(task: TaskId) -> Fault {
    Fault::new(format_args!(
        "`emit_to` named task {task}, which does not subscribe; take tasks from `ctx.tasks_of`"
    ))
}
