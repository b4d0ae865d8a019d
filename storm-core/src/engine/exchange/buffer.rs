//! Where a stream's emits gather before they are routed.
//!
//! An emit is a push onto one `Vec`. Anchoring is settled once per run of tuples, and groupings are
//! called once per batch.

use std::any::{Any, type_name};
use std::iter::Peekable;
use std::vec::Drain;

use super::fanout::Fanout;
use super::tuples::{Staged, typed};
use crate::catch_panic;
use crate::engine::layout::Subscriber;
use crate::engine::lineage::claims::join_trees;
use crate::engine::lineage::span::{Roots, Span, Spans};
use crate::engine::{Root, Shares};
use crate::topology::StreamSpec;
use crate::{Anchor, Context, Fault, Outputs, TaskId, Tuple};

pub struct OutputBuffer<T> {
    tuples: Vec<T>,
    meta: BufferMeta,
}

/// The part of a buffer that does not depend on the tuple type.
pub struct BufferMeta {
    runs: Spans,
    /// The number of tuples at which they are routed.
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
    fanout: Option<Box<Fanout>>,
}

impl<T: Tuple> OutputBuffer<T> {
    pub fn new(direct: bool) -> Self {
        Self { tuples: Vec::new(), meta: BufferMeta::new(direct) }
    }

    pub fn index(&self) -> usize {
        self.meta.index
    }

    pub fn is_anchoring(&self) -> bool {
        !self.meta.current.is_none()
    }

    /// Names the task of the next tuple.
    #[inline]
    pub fn address(&mut self, task: TaskId) {
        self.meta.addresses.push(task);
    }

    #[inline]
    pub fn push(&mut self, tuple: T) {
        self.store(tuple);
        self.route_if_full();
    }

    /// With nothing here that could unwind, the tuple need not pass through the stack.
    #[inline(always)]
    fn store(&mut self, tuple: T) {
        if self.tuples.len() < self.tuples.capacity() {
            self.tuples.push(tuple);
        } else {
            self.store_slowly(tuple);
        }
    }

    #[cold]
    #[inline(never)]
    fn store_slowly(&mut self, tuple: T) {
        self.tuples.push(tuple);
    }

    #[inline(always)]
    fn route_if_full(&mut self) {
        if self.tuples.len() >= self.meta.limit {
            self.meta.route(&mut self.tuples, false);
        }
    }

    /// Pushes a tuple that has trees and a share of its own.
    #[inline]
    pub fn push_alone(&mut self, tuple: T, roots: &Roots, share: u64) {
        self.meta.cover_alone(self.tuples.len(), roots, share);
        self.push(tuple);
    }

    /// Pushes a spout's tuple. `open` may start a tree for it, and learns whether it starts a batch.
    #[inline(always)]
    pub fn push_root(&mut self, tuple: T, open: impl FnOnce(bool) -> Option<(Root, u64)>) {
        // It goes first, so that it need not wait on the stack while its tree is opened.
        let earlier = self.tuples.len();
        self.store(tuple);
        if let Some((root, share)) = open(self.meta.runs.list.is_empty()) {
            self.meta.seal(earlier);
            self.meta.runs.cover_one(root, share);
        }
        self.route_if_full();
    }

    pub fn push_anchored<'a>(&mut self, anchors: impl Iterator<Item = Anchor<'a>>, tuple: T) {
        let share = self.meta.shares.draw();
        self.push_alone(tuple, &join_trees(anchors, share), share);
    }
}

impl BufferMeta {
    fn new(direct: bool) -> Self {
        Self {
            runs: Spans::default(),
            limit: usize::MAX,
            current: Roots::None,
            issued: 0,
            shares: Shares::from_seed(0),
            addresses: Vec::new(),
            index: 0,
            direct,
            fanout: None,
        }
    }

    /// Gives a share to the plain emits among the first `staged` tuples.
    #[inline]
    fn seal(&mut self, staged: usize) {
        if staged > self.runs.covered {
            self.issue_share(staged);
        }
    }

    fn issue_share(&mut self, staged: usize) {
        let share = self.shares.draw();
        self.issued ^= share;
        self.runs.cover(&self.current, share, staged - self.runs.covered);
    }

    #[inline]
    fn cover_alone(&mut self, staged: usize, roots: &Roots, share: u64) {
        self.seal(staged);
        self.runs.cover(roots, share, 1);
    }

    /// Moves the tuples into the lanes, and sends those that are full, or all of them.
    #[cold]
    #[inline(never)]
    fn route(&mut self, tuples: &mut dyn Staged, send_all: bool) {
        self.seal(tuples.count());
        if let Some(fanout) = &mut self.fanout {
            let routed = catch_panic(|| {
                fanout.keep_alive(&self.runs);
                if self.runs.covered > 0 {
                    fanout.route(tuples, &mut self.runs, &self.addresses, &mut self.shares)?;
                }
                fanout.send(send_all, &mut self.shares)
            });
            match routed {
                Ok(limit) => self.limit = limit,
                Err(fault) => self.break_down(&fault),
            }
        }
        tuples.discard();
        self.runs.clear();
        self.addresses.clear();
    }

    fn break_down(&mut self, fault: &Fault) {
        if let Some(fanout) = self.fanout.take() {
            fanout.abort(fault);
        }
    }

    pub fn set_index(&mut self, index: usize) {
        self.index = index;
    }

    pub fn seed(&mut self, seed: u64) {
        self.shares = Shares::from_seed(seed);
    }

    pub fn hurry(&mut self) {
        if let Some(fanout) = &mut self.fanout {
            fanout.hurry();
            self.limit = 1;
        }
    }

    pub fn is_blocked(&mut self) -> bool {
        let blocked =
            catch_panic(|| Ok(self.fanout.as_mut().is_some_and(|fanout| fanout.is_blocked())));
        blocked.inspect_err(|fault| self.break_down(fault)).unwrap_or(false)
    }

    /// Discards all further emits.
    pub fn close(&mut self) {
        self.fanout = None;
    }
}

/// A [`OutputBuffer`] of any tuple type.
pub trait AnyBuffer: Any {
    fn describe(&self, name: &'static str, optional: bool) -> StreamSpec;
    fn parts(&mut self) -> (&mut dyn Staged, &mut BufferMeta);
    /// Makes plain emits join these trees.
    fn anchor_to(&mut self, roots: &Roots);
    /// Ends a run of plain emits. Returns the XOR of the shares that they took.
    fn seal(&mut self) -> u64;
    /// Ends the last run of plain emits by giving it the rest of the input's share, so that only the
    /// leaves of a tree write to its ledger. If there is no such run, returns the share to ack.
    fn inherit(&mut self, roots: &Roots, share: u64) -> Option<u64>;
    /// Takes over the sealed emits of an async call's twin.
    fn absorb(&mut self, twin: &mut dyn AnyBuffer);
}

impl dyn AnyBuffer {
    pub fn meta(&mut self) -> &mut BufferMeta {
        self.parts().1
    }

    pub fn send_all(&mut self) {
        let (tuples, meta) = self.parts();
        meta.route(tuples, true);
    }

    fn wire(
        &mut self,
        ctx: &Context,
        index: usize,
        subscribers: Vec<Subscriber>,
    ) -> Result<(), Fault> {
        let (tuples, meta) = self.parts();
        meta.fanout = Some(Box::new(Fanout::new(ctx, index, subscribers, tuples)?));
        meta.limit = 1;
        Ok(())
    }
}

impl<T: Tuple> AnyBuffer for OutputBuffer<T> {
    fn describe(&self, name: &'static str, optional: bool) -> StreamSpec {
        let (tuple_type, fields, direct) = (type_name::<T>(), T::FIELDS, self.meta.direct);
        StreamSpec { name, tuple_type, fields, direct, discarded: false, optional }
    }

    fn parts(&mut self) -> (&mut dyn Staged, &mut BufferMeta) {
        (&mut self.tuples, &mut self.meta)
    }

    #[inline(always)]
    fn anchor_to(&mut self, roots: &Roots) {
        self.meta.current = roots.clone();
        self.meta.issued = 0;
    }

    #[inline(always)]
    fn seal(&mut self) -> u64 {
        self.meta.seal(self.tuples.len());
        self.meta.issued
    }

    #[inline(always)]
    fn inherit(&mut self, roots: &Roots, share: u64) -> Option<u64> {
        let BufferMeta { runs, issued, .. } = &mut self.meta;
        let (len, share) = (self.tuples.len() - runs.covered, share ^ *issued);
        match (len, roots) {
            (0, _) => return Some(share),
            (1, &Roots::One(root)) => runs.cover_one(root, share),
            _ => runs.cover(roots, share, len),
        }
        None
    }

    fn absorb(&mut self, twin: &mut dyn AnyBuffer) {
        let (tuples, twin) = twin.parts();
        let (tuples, mut runs) = (typed::<T>(tuples), Unpacker::new(twin));
        for tuple in std::mem::take(tuples) {
            runs.cover_next(&mut self.meta, self.tuples.len());
            self.push(tuple);
        }
    }
}

/// Hands a twin's runs and addresses to its buffer, a tuple at a time.
struct Unpacker<'a> {
    runs: Peekable<Drain<'a, Span>>,
    addresses: Drain<'a, TaskId>,
}

impl<'a> Unpacker<'a> {
    fn new(twin: &'a mut BufferMeta) -> Self {
        Self { runs: twin.runs.list.drain(..).peekable(), addresses: twin.addresses.drain(..) }
    }

    fn cover_next(&mut self, meta: &mut BufferMeta, staged: usize) {
        let run = match self.runs.next_if(|run| run.len() == 1) {
            Some(last) => last,
            None => self.runs.peek_mut().expect("sealed").split_front(1, &mut meta.shares),
        };
        meta.addresses.extend(self.addresses.next());
        meta.cover_alone(staged, &run.roots, run.share);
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
        output.buffer().meta().seed(seeds.draw());
        if wired.is_ok() {
            wired = output.buffer().wire(ctx, index, subscribers);
        }
    });
    wired
}

pub fn any_blocked(outputs: &mut impl Outputs) -> bool {
    let mut blocked = false;
    outputs.each(|output| blocked = blocked || output.buffer().meta().is_blocked());
    blocked
}
