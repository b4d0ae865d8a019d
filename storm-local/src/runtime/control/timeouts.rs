//! The clock of message timeouts.
//!
//! A timeout exists to find lost tuples, and a tuple in a moving queue is not lost. So on each beat
//! the trees that wait for a live task get their timeouts restarted, and only then does the clock
//! move on. Beats are counted, not computed from the time, so a suspended process loses none.

use std::collections::HashMap;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::{Arc, Weak};

use storm_core::TaskId;
use storm_core::engine::{Backlog, Layout, Nanos, Outbox, Root, nanos};

use super::attempt::Attempt;
use crate::runtime::net::TaskStats;
use crate::runtime::task::shared::TaskShared;

pub struct Beats {
    pub due: Nanos,
    /// By task: the turn that its executor was in at the last beat, and for how many beats.
    turns: Vec<(Option<Nanos>, u64)>,
}

impl Beats {
    pub fn new(run: &Attempt) -> Self {
        Self { due: nanos(run.layout.beat), turns: vec![(None, 0); run.local_stations().count()] }
    }

    pub fn strike(&mut self, run: &Attempt, now: Nanos) {
        let period = nanos(run.layout.beat);
        self.due = if now < self.due + period { self.due + period } else { now + period };
        let mut outbox = Outbox::default();
        for (station, (last_turn, beats)) in run.local_stations().zip(&mut self.turns) {
            let turn = station.seat().working().map(|(began, _)| began);
            let is_stalled = std::mem::replace(last_turn, turn) == turn && turn.is_some();
            *beats = if is_stalled { *beats + 1 } else { 0 };
            if !is_stalled {
                keep_alive(station, &mut outbox);
            } else if *beats == nanos(run.layout.message_timeout(station.id)) / period
                && station.busy_since().is_some()
            {
                let method = *station.method.lock();
                run.log_error(
                    station,
                    format!("one call of {method} has outlasted the message timeout"),
                );
            }
        }
        run.keep_links_alive(&mut outbox);
        outbox.drain(now, |ledger, mail| {
            // These would pile up on a link that is down, and be stale when it came back.
            if run.is_reachable(run.layout.ledgers[ledger].0) {
                run.post(ledger, mail);
            }
        });
        run.beat.fetch_add(1, Release);
        for spout in run.spouts().filter(|spout| spout.pending.load(Relaxed) > 0) {
            spout.signal.notify();
        }
    }
}

fn keep_alive(station: &TaskShared, outbox: &mut Outbox) {
    outbox.keep_alive(station.inbox.backlogs().iter().flat_map(Backlog::roots));
    outbox.keep_alive(held_roots(station, true).into_iter());
}

fn held_roots(station: &TaskShared, only_kept_alive: bool) -> Vec<Root> {
    let holdings = station.holdings.get().and_then(Weak::upgrade);
    holdings.map(|holdings| holdings.roots(only_kept_alive)).unwrap_or_default()
}

impl Attempt {
    /// For each of a spout's expired trees, the bolt that has one of its tuples unsettled, or else
    /// in the queue of a stalled task.
    pub fn holders(&self, spout: TaskId, roots: &[Root]) -> Vec<Option<Arc<str>>> {
        let mut holders: HashMap<Root, Option<TaskId>> =
            roots.iter().map(|&root| (root, None)).collect();
        let mut blame =
            |root, task| _ = holders.entry(root).and_modify(|holder| *holder = Some(task));
        for station in self.downstream_of(spout) {
            station
                .inbox
                .backlogs()
                .iter()
                .flat_map(Backlog::roots)
                .for_each(|root| blame(root, station.id));
        }
        for station in self.downstream_of(spout) {
            held_roots(station, false).into_iter().for_each(|root| blame(root, station.id));
        }
        // Of another worker, all that is known is whether a call there has outlasted the timeout.
        let timeout = nanos(self.layout.message_timeout(spout));
        let mut remote = self.downstream_of(spout).filter(|station| !station.is_local);
        let stalled =
            remote.find(|it| it.mirror.lock().figures().busy_for > timeout).map(|it| it.id);
        let holder = |root| Some(self.layout.spec(holders[root].or(stalled)?).name.clone());
        roots.iter().map(holder).collect()
    }

    /// Whether a tuple of one of the spout's trees is in a queue. Another worker's may be anyone's.
    pub fn has_queued_tuples(&self, spout: TaskId) -> bool {
        let is_own = |root: Root| self.layout.ledgers[root.ledger()].0 == spout;
        self.downstream_of(spout).any(|task| {
            task.inbox.backlogs().iter().flat_map(Backlog::roots).any(is_own)
                || (!task.is_local && task.inbox.queued() + TaskStats::of(task, 0).queued > 0)
        })
    }

    /// Whether a task downstream of the spout has been in one call since before `time`.
    pub fn is_stalled_below(&self, spout: TaskId, time: Nanos) -> bool {
        let now = self.now();
        self.downstream_of(spout).any(|station| TaskStats::of(station, now).busy_for > now - time)
    }

    fn downstream_of(&self, spout: TaskId) -> impl Iterator<Item = &TaskShared> {
        let layout: &Layout = &self.layout;
        let reached = layout.graph.downstream(layout.placement(spout).component, |_| true);
        self.stations().filter(move |station| reached[layout.placement(station.id).component])
    }
}
