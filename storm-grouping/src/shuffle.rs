use std::ops::Range;
use std::time::Duration;

use storm_core::grouping::{Chosen, Grouping, GroupingSpec, Load, Subscription};
use storm_core::{Context, Fault};

/// Targets count as unequal once one is this many times slower than another.
const SKEW: u32 = 2;
/// Below this, differences in time per tuple are mostly the scheduler's doing.
const NOISE: Duration = Duration::from_micros(15);

/// `shuffle` and `local_or_shuffle`: even until one task takes twice as long per tuple as another,
/// and over 30 µs; then in proportion to their speeds. Tasks are
/// [interchangeable](GroupingSpec::interchangeable).
#[derive(Clone, Debug, Default)]
pub struct Shuffle {
    prefers_local: bool,
    /// The positions that it may choose, as stretches of neighbours, and how many there are.
    eligible: Vec<Range<usize>>,
    count: usize,
    /// Whose turn it is among them, while even.
    next: usize,
    /// Empty while it is even, so that most senders keep nothing for each target.
    skewed: Vec<Target>,
}

#[derive(Clone, Debug)]
struct Target {
    position: usize,
    room: usize,
    cost: Duration,
    /// The work given to it while skewed, beyond that of the target with the least.
    lead: Duration,
}

impl Shuffle {
    /// `local_or_shuffle`: uses only the tasks in the sender's worker, if there are any.
    pub fn local() -> Self {
        Self { prefers_local: true, ..Self::default() }
    }

    fn positions(&self) -> impl Iterator<Item = usize> + Clone {
        self.eligible.iter().cloned().flatten()
    }

    #[inline]
    fn pick(&mut self) -> usize {
        let soonest = |target: &&mut Target| (target.room == 0, target.lead + target.cost);
        let Some(target) = self.skewed.iter_mut().min_by_key(soonest) else {
            let turn = self.next;
            self.next = if turn + 1 == self.count { 0 } else { turn + 1 };
            return self.positions().nth(turn).expect("a bolt has a task");
        };
        target.lead += target.cost;
        target.room = target.room.saturating_sub(1);
        target.position
    }
}

impl<T> Grouping<T> for Shuffle {
    fn prepare(&mut self, ctx: &Context, subscription: &Subscription<'_>) -> Result<(), Fault> {
        let Subscription { sender, targets, .. } = *subscription;
        let is_local = |&at: &usize| ctx.worker_of(targets[at]) == ctx.worker_of(sender);
        self.eligible.clear();
        for position in (0..targets.len()).take_while(|_| self.prefers_local).filter(is_local) {
            match self.eligible.last_mut() {
                Some(last) if last.end == position => last.end += 1,
                _ => self.eligible.push(position..position + 1),
            }
        }
        if self.eligible.is_empty() {
            self.eligible.push(0..targets.len());
        }
        self.count = self.eligible.iter().map(Range::len).sum();
        // Senders start apart, so that a few tuples from each do not all meet on one task.
        self.next = ctx.task_index() * self.count / ctx.task_count();
        Ok(())
    }

    #[inline]
    fn choose(&mut self, _: &T, chosen: &mut Chosen) {
        chosen.add(self.pick());
    }

    fn deal(&mut self, tuples: usize, counts: &mut [usize]) -> bool {
        let each = if self.skewed.is_empty() { tuples / self.count } else { 0 };
        if each > 0 {
            self.positions().for_each(|position| counts[position] += each);
        }
        (each * self.count..tuples).for_each(|_| counts[self.pick()] += 1);
        true
    }

    fn steer(&mut self, loads: &[Load]) -> bool {
        let known = self.positions().map(|at| loads[at].cost).filter(|cost| !cost.is_zero());
        let (Some(fastest), Some(slowest)) = (known.clone().min(), known.max()) else {
            return false;
        };
        let fast_enough = fastest.max(NOISE) * SKEW;
        if slowest <= fast_enough {
            self.skewed = Vec::new();
            return false;
        } else if self.skewed.is_empty() {
            let even = |position| Target { position, room: 0, cost: fastest, lead: Duration::ZERO };
            self.skewed = self.positions().map(even).collect();
        }
        let least_lead = self.skewed.iter().map(|target| target.lead).min().unwrap_or_default();
        for target in &mut self.skewed {
            let load = loads[target.position];
            (target.room, target.cost) = (load.room, load.cost.max(fastest));
            // Capped, so that one which was skipped or slow for a while is not owed the difference.
            target.lead = (target.lead - least_lead).min(slowest);
        }
        self.skewed.iter().any(|target| target.room > 0 && target.cost <= fast_enough)
    }

    fn describe(&self) -> GroupingSpec {
        GroupingSpec::named(if self.prefers_local { "local_or_shuffle" } else { "shuffle" })
            .interchangeable()
    }
}
