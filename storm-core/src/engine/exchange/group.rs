//! The outgoing batches that some tasks of one component fill together.
//!
//! The runtime puts the tasks that run on one thread in one group. Each then adds a few tuples to
//! every channel, and one of them sends for all.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::channels::Channels;
use super::dealer::SharedDealer;
use crate::engine::env::TaskEnv;
use crate::engine::lineage::acks::{AckBatch, Outbox};
use crate::time::Nanos;
use crate::{Fault, TaskId, catch_panic};

type Shared = Mutex<ChannelGroup>;

#[derive(Default)]
pub struct ChannelGroup {
    /// By the first edge into each bolt. Made on first use.
    pub channels: BTreeMap<usize, Channels>,
    pub outbox: Outbox,
    flushes: u64,
    flushed_at: Nanos,
    /// By a panic in a grouping or a tuple's `Clone`, which ends the run.
    is_poisoned: bool,
}

impl ChannelGroup {
    fn unless_poisoned<R>(&mut self, call: impl FnOnce(&mut Self) -> R) -> Option<R> {
        if std::mem::replace(&mut self.is_poisoned, true) {
            return None;
        }
        let result = call(self);
        self.is_poisoned = false;
        Some(result)
    }

    pub fn post_acks(&mut self, env: &TaskEnv, now: Nanos) {
        self.outbox.drain(now, |ledger, acks| env.host.mailboxes.post(ledger, acks));
    }

    /// Sends every tuple and ack, and notes the queues that this floods.
    pub fn flush(&mut self, env: &TaskEnv, flooded: &mut Vec<TaskId>) -> Result<(), Fault> {
        (self.flushes, self.flushed_at) = (self.flushes + 1, env.now());
        self.post_acks(env, self.flushed_at);
        self.channels.values_mut().try_for_each(|channels| channels.flush(env, flooded))
    }
}

/// What the senders of one attempt share.
#[derive(Clone, Default)]
pub struct ChannelGroups {
    /// By component, worker and number.
    groups: Arc<Mutex<BTreeMap<[usize; 3], Weak<Shared>>>>,
    /// By edge and worker.
    dealers: Arc<Mutex<BTreeMap<[usize; 2], SharedDealer>>>,
}

impl ChannelGroups {
    pub(super) fn dealer(&self, env: &TaskEnv, edge: usize) -> SharedDealer {
        self.dealers.lock().entry([edge, env.layout.placement(env.id).worker]).or_default().clone()
    }

    fn get(&self, env: &TaskEnv, number: usize) -> Arc<Shared> {
        let mut groups = self.groups.lock();
        let key = [env.component, env.layout.placement(env.id).worker, number];
        groups.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let group = Arc::default();
            groups.insert(key, Arc::downgrade(&group));
            group
        })
    }
}

/// Tuples or acks that a task has left in its group.
#[derive(Clone, Copy)]
pub struct Unsent {
    /// When the group last sent all that it had.
    pub flushed_at: Nanos,
    /// How many times it has done so.
    pub flushes: u64,
    /// Whether other tasks may soon add to it.
    pub is_shared: bool,
}

/// One task's membership of a group.
pub struct Outbound {
    pub env: Arc<TaskEnv>,
    pub(super) groups: ChannelGroups,
    membership: Mutex<Membership>,
}

#[derive(Default)]
struct Membership {
    group: Arc<Shared>,
    /// The group's count of flushes when the task last added to it.
    added_at: Option<u64>,
}

impl Outbound {
    /// The task is alone until it joins a group.
    pub fn new(env: Arc<TaskEnv>, groups: ChannelGroups) -> Arc<Self> {
        Arc::new(Self { env, groups, membership: Mutex::default() })
    }

    /// Sends what it has in its present group first, so that its tuples keep their order.
    pub fn join(&self, number: Option<usize>) {
        self.flush();
        let group = number.map_or_else(Arc::default, |number| self.groups.get(&self.env, number));
        self.membership.lock().group = group;
    }

    /// Looks at the group. After a panic in it there is none.
    pub fn look<R>(&self, look: impl FnOnce(&mut ChannelGroup) -> R) -> Option<R> {
        self.membership.lock().group.lock().unless_poisoned(look)
    }

    /// Adds to the group. After a panic in it there is none.
    pub fn add<R>(&self, add: impl FnOnce(&mut ChannelGroup) -> R) -> Option<R> {
        let Membership { group, added_at } = &mut *self.membership.lock();
        let group = &mut *group.lock();
        *added_at = Some(group.flushes);
        group.unless_poisoned(add)
    }

    pub fn add_acks(&self, acks: &mut AckBatch) {
        if !acks.is_empty() {
            self.add(|group| group.outbox.add(acks));
        }
    }

    pub fn unsent(&self) -> Option<Unsent> {
        let Membership { group, added_at } = &mut *self.membership.lock();
        let (flushes, is_shared) = ((*added_at)?, Arc::strong_count(group) > 1);
        let group = group.lock();
        let is_empty = group.outbox.is_empty() && group.channels.values().all(Channels::is_empty);
        added_at.take_if(|_| is_empty || group.is_poisoned || group.flushes != flushes);
        added_at.map(|_| Unsent { flushed_at: group.flushed_at, flushes, is_shared })
    }

    pub fn has_flooded(&self) -> bool {
        let any = |group: &mut ChannelGroup| {
            group.channels.values().any(|channels| channels.is_flooded_by(&self.env))
        };
        self.look(any).unwrap_or(false)
    }

    /// Sends all that the group has, if any of it is this task's.
    pub fn flush(&self) {
        if self.unsent().is_some() {
            let flushed = catch_panic(|| {
                self.look(|group| group.flush(&self.env, &mut Vec::new())).unwrap_or(Ok(()))
            });
            flushed.unwrap_or_else(|fault| self.env.host.errors.abort("emit", fault));
        }
    }
}
