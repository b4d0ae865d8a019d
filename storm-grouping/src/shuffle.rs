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
    targets: Vec<Target>,
    /// Whose turn it is, while even.
    next: usize,
    is_skewed: bool,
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

    fn pick(&mut self) -> usize {
        if !self.is_skewed {
            let turn = self.next;
            self.next = (turn + 1) % self.targets.len();
            return self.targets[turn].position;
        }
        let soonest = |target: &&mut Target| (target.room == 0, target.lead + target.cost);
        let target = self.targets.iter_mut().min_by_key(soonest).expect("a bolt has a task");
        target.lead += target.cost;
        target.room = target.room.saturating_sub(1);
        target.position
    }
}

impl<T> Grouping<T> for Shuffle {
    fn prepare(&mut self, ctx: &Context, subscription: &Subscription<'_>) -> Result<(), Fault> {
        let is_local = |task| ctx.worker_of(task) == ctx.worker_of(subscription.sender);
        let stays = self.prefers_local && subscription.targets.iter().copied().any(is_local);
        let eligible =
            subscription.targets.iter().enumerate().filter(|&(_, &task)| !stays || is_local(task));
        let target = |(position, _)| Target {
            position,
            room: 0,
            cost: Duration::ZERO,
            lead: Duration::ZERO,
        };
        self.targets = eligible.map(target).collect();
        // Senders start apart, so that a few tuples from each do not all meet on one task.
        self.next = ctx.task_index() * self.targets.len() / ctx.task_count();
        Ok(())
    }

    fn choose(&mut self, _: &T, chosen: &mut Chosen) {
        chosen.add(self.pick());
    }

    fn deal(&mut self, tuples: usize, counts: &mut [usize]) -> bool {
        let each = if self.is_skewed { 0 } else { tuples / self.targets.len() };
        self.targets.iter().for_each(|target| counts[target.position] += each);
        (each * self.targets.len()..tuples).for_each(|_| counts[self.pick()] += 1);
        true
    }

    fn steer(&mut self, loads: &[Load]) -> bool {
        let costs = self.targets.iter().map(|target| loads[target.position].cost);
        let known = costs.filter(|cost| !cost.is_zero());
        let (Some(fastest), Some(slowest)) = (known.clone().min(), known.max()) else {
            return false;
        };
        self.is_skewed = slowest > fastest.max(NOISE) * SKEW;
        if !self.is_skewed {
            return false;
        }
        let least_lead = self.targets.iter().map(|target| target.lead).min().unwrap_or_default();
        for target in &mut self.targets {
            let load = loads[target.position];
            (target.room, target.cost) = (load.room, load.cost.max(fastest));
            // Capped, so that one which was skipped or slow for a while is not owed the difference.
            target.lead = (target.lead - least_lead).min(slowest);
        }
        self.targets
            .iter()
            .any(|target| target.room > 0 && target.cost <= fastest.max(NOISE) * SKEW)
    }

    fn describe(&self) -> GroupingSpec {
        GroupingSpec::named(if self.prefers_local { "local_or_shuffle" } else { "shuffle" })
            .interchangeable()
    }
}
