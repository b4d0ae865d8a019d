//! One sending task's side of an edge: a grouping, and the lanes that it divides tuples among.

use std::time::Duration;

use super::Host;
use super::divide::{Choices, Ledgering, deal, scatter};
use super::lane::{Lane, LaneEnd};
use super::pile::Pile;
use crate::grouping::{Grouping, Load, Subscription};
use crate::{Context, Fault, TaskId, Tuple};

/// Tuples that are routed one by one are staged in piles that stay in the first-level cache.
const SCATTERED_BYTES: usize = 12 * 1_024;
/// Below this, the fixed cost of routing would show.
const FEWEST_SCATTERED: usize = 128;
const MOST_DEALT: usize = 32 * 1_024;

/// A grouping with its type erased at the level of batches, so that `choose` is inlined.
pub trait Router<T>: Send {
    fn prepare(&mut self, ctx: &Context, subscription: &Subscription<'_>) -> Result<(), Fault>;
    fn steer(&mut self, loads: &[Load]) -> bool;
    fn deal(&mut self, tuples: usize, counts: &mut [usize]) -> bool;
    fn choose_all(&mut self, tuples: &[T], choices: &mut Choices);
}

impl<T: Tuple, G: Grouping<T>> Router<T> for G {
    fn prepare(&mut self, ctx: &Context, subscription: &Subscription<'_>) -> Result<(), Fault> {
        Grouping::prepare(self, ctx, subscription)
    }

    fn steer(&mut self, loads: &[Load]) -> bool {
        Grouping::steer(self, loads)
    }

    fn deal(&mut self, tuples: usize, counts: &mut [usize]) -> bool {
        Grouping::deal(self, tuples, counts)
    }

    fn choose_all(&mut self, tuples: &[T], choices: &mut Choices) {
        choices.fill(tuples, |tuple, chosen| self.choose(tuple, chosen));
    }
}

/// All the edges of a direct stream share one of these, which has no router.
pub struct Edge<T> {
    router: Option<Box<dyn Router<T>>>,
    /// In the order of their tasks.
    pub lanes: Vec<Lane<T>>,
    loads: Vec<Load>,
    counts: Vec<usize>,
    choices: Choices,
    last_dealt: bool,
}

impl<T: Tuple> Edge<T> {
    pub fn new(router: Option<Box<dyn Router<T>>>, mut ends: Vec<LaneEnd>) -> Self {
        ends.sort_by_key(|end| end.task);
        let counts = vec![0; ends.len()];
        let lanes = ends.into_iter().map(|end| Lane { pile: Pile::default(), end }).collect();
        Self {
            router,
            lanes,
            loads: Vec::new(),
            counts,
            choices: Choices::default(),
            last_dealt: false,
        }
    }

    /// Moves the staged tuples into the lanes. `addresses` are their tasks, on a direct stream.
    pub fn route(
        &mut self,
        staged: &mut Pile<T>,
        addresses: &[TaskId],
        host: &dyn Host,
        ledgering: Ledgering<'_>,
    ) -> Result<(), Fault> {
        self.steer(host);
        if let Some(router) = &mut self.router {
            self.counts.fill(0);
            self.last_dealt = router.deal(staged.tuples.len(), &mut self.counts);
            if self.last_dealt {
                deal(staged, &self.counts, &mut self.lanes, ledgering.shares);
                return Ok(());
            }
            router.choose_all(&staged.tuples, &mut self.choices);
        } else {
            let position =
                |task: &TaskId| self.lanes.binary_search_by_key(task, |lane| lane.end.task);
            if let Some(stranger) = addresses.iter().find(|task| position(task).is_err()) {
                return Err(not_a_subscriber(*stranger));
            }
            self.choices.fill(addresses, |task, chosen| chosen.first = position(task).ok());
        }
        scatter(staged, &self.choices, &mut self.lanes, ledgering);
        Ok(())
    }

    /// How many tuples to stage before routing them.
    pub fn appetite(&self) -> usize {
        let sizes = self.lanes.iter().map(|lane| lane.end.batch_size);
        let smallest = sizes.min().unwrap_or(1);
        if self.last_dealt {
            // Each lane that is dealt to then gets a whole batch, which leaves with no further copy.
            let dealt_to = self.counts.iter().filter(|&&count| count > 0).count();
            (smallest * (dealt_to + 1).min(self.lanes.len())).min(MOST_DEALT)
        } else {
            smallest.min((SCATTERED_BYTES / size_of::<T>().max(1)).max(FEWEST_SCATTERED))
        }
    }

    pub fn is_blocked(&mut self, host: &dyn Host) -> bool {
        let full =
            self.lanes.iter_mut().fold(false, |full, lane| lane.end.awaits_room(host) | full);
        full && !self.steer(host)
    }

    fn steer(&mut self, host: &dyn Host) -> bool {
        self.loads.clear();
        self.loads.extend(self.lanes.iter_mut().map(|lane| {
            let capacity = lane.end.survey(host, size_of::<T>());
            let room = capacity.window.saturating_sub(capacity.queued + lane.pile.tuples.len());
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
