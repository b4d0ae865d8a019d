//! Where a stream's emits gather before they are routed.
//!
//! An emit is a push onto one `Vec`. Anchoring is settled once per run of tuples, and groupings are
//! called once per batch.

use std::any::{Any, type_name};

use super::holdings::join_trees;
use super::layout::Subscriber;
use super::pile::{Pile, Roots};
use super::wiring::Wiring;
use super::{Root, Shares, guarded};
use crate::topology::StreamSpec;
use crate::{Anchor, Context, Fault, Outputs, TaskId, Tuple};

pub struct Stage<T> {
    pile: Pile<T>,
    /// The length at which the pile is routed.
    limit: usize,
    /// The trees that a plain emit joins.
    current: Roots,
    /// The XOR of the shares issued for `current`.
    issued: u64,
    shares: Shares,
    addresses: Vec<TaskId>,
    index: usize,
    direct: bool,
    /// `None` for an async call's twin, and once the stream is closed.
    wiring: Option<Box<Wiring<T>>>,
}

impl<T: Tuple> Stage<T> {
    pub fn new(direct: bool) -> Self {
        Self {
            pile: Pile::default(),
            limit: usize::MAX,
            current: Roots::None,
            issued: 0,
            shares: Shares::from_seed(0),
            addresses: Vec::new(),
            index: 0,
            direct,
            wiring: None,
        }
    }

    pub fn index(&self) -> usize {
        self.index
    }

    pub fn is_anchoring(&self) -> bool {
        !self.current.is_none()
    }

    #[inline]
    pub fn starts_batch(&self) -> bool {
        self.pile.runs.is_empty()
    }

    /// Names the task of the next tuple.
    #[inline]
    pub fn address(&mut self, task: TaskId) {
        self.addresses.push(task);
    }

    #[inline]
    pub fn push(&mut self, tuple: T) {
        self.pile.tuples.push(tuple);
        if self.pile.tuples.len() >= self.limit {
            self.route(false);
        }
    }

    /// Pushes a tuple that has trees and a share of its own.
    #[inline(always)]
    pub fn push_alone(&mut self, tuple: T, roots: &Roots, share: u64) {
        self.seal_current();
        self.pile.cover(roots, share, 1);
        self.push(tuple);
    }

    /// Pushes the first tuple of a tree.
    #[inline(always)]
    pub fn push_root(&mut self, tuple: T, root: Root, share: u64) {
        self.seal_current();
        self.pile.cover_one(root, share);
        self.push(tuple);
    }

    pub fn push_anchored<'a>(&mut self, anchors: impl Iterator<Item = Anchor<'a>>, tuple: T) {
        let share = self.shares.draw();
        self.push_alone(tuple, &join_trees(anchors, share), share);
    }

    #[inline(always)]
    fn seal_current(&mut self) {
        if self.pile.unsealed() > 0 {
            self.issue_share();
        }
    }

    fn issue_share(&mut self) {
        let share = self.shares.draw();
        self.issued ^= share;
        self.pile.cover(&self.current, share, self.pile.unsealed());
    }

    /// Moves the pile into the lanes, and sends those that are full, or all of them.
    #[cold]
    #[inline(never)]
    fn route(&mut self, send_all: bool) {
        self.seal_current();
        if let Some(wiring) = &mut self.wiring {
            let routed = guarded(|| {
                wiring.keep_alive(&self.pile);
                if !self.pile.tuples.is_empty() {
                    wiring.route(&mut self.pile, &self.addresses, &mut self.shares)?;
                }
                wiring.send(send_all)
            });
            match routed {
                Ok(limit) => self.limit = limit,
                Err(fault) => self.break_down(&fault),
            }
        }
        self.pile.clear();
        self.addresses.clear();
    }

    fn break_down(&mut self, fault: &Fault) {
        if let Some(wiring) = self.wiring.take() {
            wiring.abort(fault);
        }
    }
}

/// A [`Stage`] of any tuple type.
pub trait AnyStage: Any {
    fn describe(&self, name: &'static str, optional: bool) -> StreamSpec;
    fn set_index(&mut self, index: usize);
    fn wire(
        &mut self,
        ctx: &Context,
        index: usize,
        subscribers: Vec<Subscriber>,
    ) -> Result<(), Fault>;
    /// Makes plain emits join these trees.
    fn anchor_to(&mut self, roots: &Roots);
    /// Ends a run of plain emits. Returns the XOR of the shares that they took.
    fn seal(&mut self) -> u64;
    /// Ends the last run of plain emits by giving it the rest of the input's share, so that only the
    /// leaves of a tree write to its ledger. If there is no such run, returns the share to ack.
    fn inherit(&mut self, roots: &Roots, share: u64) -> Option<u64>;
    fn seed(&mut self, seed: u64);
    /// Takes over the sealed emits of an async call's twin.
    fn absorb(&mut self, twin: &mut dyn AnyStage);
    fn send_all(&mut self);
    fn hurry(&mut self);
    fn is_blocked(&mut self) -> bool;
    /// Discards all further emits.
    fn close(&mut self);
}

impl<T: Tuple> AnyStage for Stage<T> {
    fn describe(&self, name: &'static str, optional: bool) -> StreamSpec {
        let (tuple_type, fields, direct) = (type_name::<T>(), T::FIELDS, self.direct);
        StreamSpec { name, tuple_type, fields, direct, discarded: false, optional }
    }

    fn set_index(&mut self, index: usize) {
        self.index = index;
    }

    fn wire(
        &mut self,
        ctx: &Context,
        index: usize,
        subscribers: Vec<Subscriber>,
    ) -> Result<(), Fault> {
        self.wiring = Some(Box::new(Wiring::new(ctx, index, subscribers)?));
        self.limit = 1;
        Ok(())
    }

    #[inline(always)]
    fn anchor_to(&mut self, roots: &Roots) {
        self.current = roots.clone();
        self.issued = 0;
    }

    #[inline(always)]
    fn seal(&mut self) -> u64 {
        self.seal_current();
        self.issued
    }

    #[inline(always)]
    fn inherit(&mut self, roots: &Roots, share: u64) -> Option<u64> {
        let (len, share) = (self.pile.unsealed(), share ^ self.issued);
        match (len, roots) {
            (0, _) => return Some(share),
            (1, &Roots::One(root)) => self.pile.cover_one(root, share),
            _ => self.pile.cover(roots, share, len),
        }
        None
    }

    fn seed(&mut self, seed: u64) {
        self.shares = Shares::from_seed(seed);
    }

    fn absorb(&mut self, twin: &mut dyn AnyStage) {
        let twin: &mut Self = (twin as &mut dyn Any).downcast_mut().expect("twins have one type");
        let (mut tuples, mut addresses) = (twin.pile.tuples.drain(..), twin.addresses.drain(..));
        for mut run in twin.pile.runs.drain(..) {
            for (tuple, behind) in tuples.by_ref().take(run.len()).zip((0..run.len()).rev()) {
                let share = if behind > 0 { run.fork(&mut self.shares).share } else { run.share };
                self.addresses.extend(addresses.next());
                self.push_alone(tuple, &run.roots, share);
            }
        }
    }

    fn send_all(&mut self) {
        self.route(true);
    }

    fn hurry(&mut self) {
        if let Some(wiring) = &mut self.wiring {
            wiring.hurry();
            self.limit = 1;
        }
    }

    fn is_blocked(&mut self) -> bool {
        let blocked =
            guarded(|| Ok(self.wiring.as_mut().is_some_and(|wiring| wiring.is_blocked())));
        blocked.inspect_err(|fault| self.break_down(fault)).unwrap_or(false)
    }

    fn close(&mut self) {
        self.wiring = None;
    }
}

/// Connects a task's outputs to their subscribers.
pub fn wire_outputs(
    outputs: &mut impl Outputs,
    ctx: &Context,
    subscribers: Vec<Vec<Subscriber>>,
    seeds: &mut Shares,
) -> Result<(), Fault> {
    let (mut streams, mut wired) = (subscribers.into_iter().enumerate(), Ok(()));
    outputs.each(|output| {
        let (index, subscribers) = streams.next().expect("one list per stream");
        output.stage().seed(seeds.draw());
        if wired.is_ok() {
            wired = output.stage().wire(ctx, index, subscribers);
        }
    });
    wired
}

pub fn any_blocked(outputs: &mut impl Outputs) -> bool {
    let mut blocked = false;
    outputs.each(|output| blocked = blocked || output.stage().is_blocked());
    blocked
}
