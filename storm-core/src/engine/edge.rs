//! Divides a stream's staged tuples among one bolt's tasks.

use std::time::Duration;

use super::batch::{Pile, Run};
use super::lane::{Lane, LaneEnd};
use super::{Host, Outbox, Shares};
use crate::grouping::{Chosen, Grouping, Load, Subscription};
use crate::{Context, Fault, TaskId, Tuple};

/// What routing needs besides tuples.
pub struct Ledgering<'a> {
    pub shares: &'a mut Shares,
    pub outbox: &'a mut Outbox,
}

/// A grouping with its type erased at the level of batches, so that `choose` is inlined.
pub trait Router<T>: Send {
    fn prepare(&mut self, ctx: &Context, subscription: &Subscription<'_>) -> Result<(), Fault>;
    fn steer(&mut self, loads: &[Load]) -> bool;
    fn route(&mut self, staged: &mut Pile<T>, lanes: &mut Lanes<T>, ledgering: Ledgering<'_>);
}

impl<T: Tuple, G: Grouping<T>> Router<T> for G {
    fn prepare(&mut self, ctx: &Context, subscription: &Subscription<'_>) -> Result<(), Fault> {
        Grouping::prepare(self, ctx, subscription)
    }

    fn steer(&mut self, loads: &[Load]) -> bool {
        Grouping::steer(self, loads)
    }

    fn route(&mut self, staged: &mut Pile<T>, lanes: &mut Lanes<T>, ledgering: Ledgering<'_>) {
        lanes.scratch.fill(0);
        let targets = lanes.lanes.len();
        if self.deal(staged.tuples.len(), &mut lanes.scratch[..targets]) {
            lanes.deal(staged, ledgering.shares);
        } else {
            lanes.scatter(staged, ledgering, |tuple, chosen| self.choose(tuple, chosen));
        }
    }
}

/// One sending task's side of an edge. All the edges of a direct stream share one, with no router.
pub struct Edge<T> {
    router: Option<Box<dyn Router<T>>>,
    pub targets: Lanes<T>,
    loads: Vec<Load>,
}

impl<T: Tuple> Edge<T> {
    pub fn new(router: Option<Box<dyn Router<T>>>, mut ends: Vec<LaneEnd>) -> Self {
        ends.sort_by_key(|end| end.task);
        let scratch = vec![0; ends.len() + 1];
        let lanes = ends.into_iter().map(|end| Lane { pile: Pile::default(), end }).collect();
        Self { router, targets: Lanes { lanes, scratch, spare: Vec::new() }, loads: Vec::new() }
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
            router.route(staged, &mut self.targets, ledgering);
            return Ok(());
        }
        let lanes = &self.targets.lanes;
        let position = |task: &TaskId| {
            lanes
                .binary_search_by_key(task, |lane| lane.end.task)
                .map_err(|_| not_a_subscriber(*task))
        };
        let mut positions =
            addresses.iter().map(position).collect::<Result<Vec<_>, _>>()?.into_iter();
        self.targets.scatter(staged, ledgering, |_, chosen| chosen.first = positions.next());
        Ok(())
    }

    pub fn is_blocked(&mut self, host: &dyn Host) -> bool {
        let lanes = self.targets.lanes.iter_mut();
        let full = lanes.fold(false, |full, lane| lane.end.awaits_room(host) | full);
        full && !self.steer(host)
    }

    fn steer(&mut self, host: &dyn Host) -> bool {
        self.loads.clear();
        self.loads.extend(self.targets.lanes.iter_mut().map(|lane| {
            let capacity = lane.end.survey(host);
            let room = capacity.window.saturating_sub(capacity.queued + lane.pile.tuples.len());
            Load { room, cost: Duration::from_nanos(capacity.cost) }
        }));
        self.router.as_mut().is_some_and(|router| router.steer(&self.loads))
    }
}

/// An edge's lanes, in the order of their tasks.
pub struct Lanes<T> {
    pub lanes: Vec<Lane<T>>,
    /// Counts while dealing; the lanes that a run has touched while scattering.
    scratch: Vec<usize>,
    /// Kept so that choosing several targets allocates only once.
    spare: Vec<usize>,
}

impl<T: Tuple> Lanes<T> {
    /// Gives each lane the next `scratch[lane]` tuples.
    fn deal(&mut self, staged: &mut Pile<T>, shares: &mut Shares) {
        let (total, dealt) = (staged.tuples.len(), self.scratch.iter().sum::<usize>());
        assert!(dealt == total, "the grouping dealt {dealt} of {total} tuples");
        if let Some(only) = self.scratch.iter().position(|&count| count == total)
            && self.lanes[only].pile.tuples.is_empty()
        {
            return std::mem::swap(staged, &mut self.lanes[only].pile);
        }
        let (mut tuples, mut runs) = (staged.tuples.drain(..), staged.runs.drain(..));
        let mut straddling = None;
        for (lane, &count) in self.lanes.iter_mut().zip(&self.scratch) {
            lane.pile.tuples.extend(tuples.by_ref().take(count));
            while let wanted @ 1.. = lane.pile.unsealed() {
                let mut run: Run =
                    straddling.take().or_else(|| runs.next()).expect("all are sealed");
                if run.len > wanted {
                    run.len -= wanted;
                    lane.pile.seal(run.fork(wanted, shares));
                    straddling = Some(run);
                } else {
                    lane.pile.seal(run);
                }
            }
        }
    }

    #[inline]
    fn scatter(
        &mut self,
        staged: &mut Pile<T>,
        ledgering: Ledgering<'_>,
        mut choose: impl FnMut(&T, &mut Chosen),
    ) {
        let (lanes, touched) = (&mut self.lanes[..], &mut self.scratch[..]);
        let mut chosen = Chosen { first: None, others: std::mem::take(&mut self.spare) };
        let mut tuples = staged.tuples.drain(..);
        for mut run in staged.runs.drain(..) {
            let mut touches = 0;
            let mut put = |position: usize, tuple: T| {
                let targets = lanes.len();
                let Some(lane) = lanes.get_mut(position) else { no_such_target(position, targets) };
                // Written without a branch, which would be as unpredictable as the keys.
                touched[touches] = position;
                touches += usize::from(lane.pile.unsealed() == 0);
                lane.pile.tuples.push(tuple);
            };
            for tuple in tuples.by_ref().take(run.len) {
                choose(&tuple, &mut chosen);
                while let Some(position) = chosen.others.pop() {
                    put(position, tuple.clone());
                }
                if let Some(position) = chosen.first.take() {
                    put(position, tuple);
                }
            }
            let Some((&last, others)) = touched[..touches].split_last() else {
                ledgering.outbox.ack(&run.roots, run.share);
                continue;
            };
            for &position in others {
                let pile = &mut lanes[position].pile;
                pile.seal(run.fork(pile.unsealed(), ledgering.shares));
            }
            let pile = &mut lanes[last].pile;
            pile.seal(Run { len: pile.unsealed(), ..run });
        }
        self.spare = chosen.others;
    }
}

#[cold]
fn no_such_target(position: usize, targets: usize) -> ! {
    panic!(
        "the grouping chose position {position} of {targets} targets; `Chosen::add` takes a \
         position in `Subscription::targets`, not a task id"
    )
}

#[cold]
fn not_a_subscriber(task: TaskId) -> Fault {
    Fault::new(format_args!(
        "`emit_to` named task {task}, which does not subscribe; take tasks from `ctx.tasks_of`"
    ))
}
