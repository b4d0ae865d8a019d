//! The part of an output buffer that does not depend on the tuple type.

use storm_acker::{Root, Shares};

use super::channel::BATCH_BYTES;
use super::emits::{Columns, Emits};
use super::fanout::Fanout;
use crate::engine::lineage::acks::AckBatch;
use crate::engine::lineage::span::{Roots, Splitter};
use crate::{Fault, TaskId, catch_panic};

/// How many more tuples a buffer that is held takes, besides as many again as it had at its limit.
const MOST_HELD: usize = 1_024;

/// In its methods, `count` is the number of tuples in the buffer.
pub struct BufferMeta {
    pub(super) emits: Emits,
    /// The count at which [`on_limit`](Self::on_limit) must be called.
    pub(super) limit: usize,
    /// The count when it was last emptied, which is the best guess at the room that it needs.
    pub(super) last_count: usize,
    /// The trees that a plain emit joins.
    current: Roots,
    /// The XOR of the shares issued for `current`.
    issued: u64,
    shares: Shares,
    /// Counts the times that the buffer has been emptied.
    pub(crate) generation: u64,
    /// `None` for an async call's twin, and once the buffer is closed.
    fanout: Option<Box<Fanout>>,
    /// The count when the current call began.
    pub(crate) call_began_at: usize,
    /// While calls may be undone nothing is routed. This then says whether anything was due to be.
    held: Option<bool>,
    mirror: Option<Mirror>,
}

/// A guess that each of the next calls will emit one tuple, which then takes its input's place in a series.
/// The roots are in the lineage already. It makes eight cheap bolts in a row 60% faster.
#[derive(Clone, Copy)]
struct Mirror {
    first_root: usize,
    share: u64,
}

impl Default for BufferMeta {
    fn default() -> Self {
        Self {
            emits: Emits::default(),
            limit: usize::MAX,
            last_count: 0,
            current: Roots::None,
            issued: 0,
            shares: Shares::from_seed(0),
            generation: 1,
            fanout: None,
            call_began_at: 0,
            held: None,
            mirror: None,
        }
    }
}

impl BufferMeta {
    pub fn seed(&mut self, seed: u64) {
        self.shares = Shares::from_seed(seed);
    }

    pub fn connect(&mut self, fanout: Fanout) {
        (self.fanout, self.limit) = (Some(Box::new(fanout)), 1);
    }

    /// Discards all further emits.
    pub fn close(&mut self) {
        self.fanout = None;
    }

    /// Makes plain emits join these trees.
    #[inline(always)]
    pub fn anchor_to(&mut self, roots: &Roots) {
        (self.current, self.issued) = (roots.clone(), 0);
    }

    /// Whether a plain emit would join just this tree, or like it none.
    #[inline(always)]
    pub fn is_anchored_to(&mut self, roots: &Roots) -> bool {
        self.end_mirror();
        self.current.is_same_tree(roots)
    }

    /// Expects one plain emit for each of these roots. Every emit so far must have its share.
    pub fn begin_mirror(&mut self, roots: &[Root], share: u64) {
        let series = &mut self.emits.lineage.series;
        self.mirror = Some(Mirror { first_root: series.len(), share });
        series.extend_from_slice(roots);
    }

    /// Whether the current call has made one emit, and nothing has ended the mirror, if it expects one.
    #[inline(always)]
    pub fn has_emitted_once(&self, count: usize, expects_mirror: bool) -> bool {
        count == self.call_began_at + 1 && self.mirror.is_some() == expects_mirror
    }

    /// Covers the emits of the calls before the current one, and anchors to that one's input.
    #[inline(always)]
    pub fn end_mirror(&mut self) {
        if let Some(mirror) = self.mirror {
            self.settle_mirror(mirror);
        }
    }

    #[inline(never)]
    fn settle_mirror(&mut self, Mirror { first_root, share }: Mirror) {
        let lineage = &mut self.emits.lineage;
        let calls = self.call_began_at - lineage.covered;
        (self.current, self.mirror) = (Roots::One(lineage.series[first_root + calls]), None);
        lineage.series.truncate(first_root + calls);
        if calls > 0 {
            lineage.extend_series(share, calls);
        }
    }

    /// Gives a share to the plain emits that have none. Returns the XOR of all that they have taken.
    #[inline(always)]
    pub fn seal(&mut self, count: usize) -> u64 {
        if self.has_plain_emits(count) {
            self.issue_share(count);
        }
        self.issued
    }

    /// Whether it has emits that are yet to be given a share.
    #[inline(always)]
    pub fn has_plain_emits(&self, count: usize) -> bool {
        count > self.emits.lineage.covered
    }

    /// Whether none of its emits has a lineage or an address yet.
    #[inline(always)]
    pub fn has_only_plain_emits(&self) -> bool {
        self.emits.lineage.covered == 0 && self.emits.addresses.is_empty()
    }

    fn issue_share(&mut self, count: usize) {
        let (share, lineage) = (self.shares.draw(), &mut self.emits.lineage);
        self.issued ^= share;
        lineage.cover(&self.current, share, count - lineage.covered);
    }

    /// Gives the last plain emits the rest of their input's share, so that only the leaves of a
    /// tree write to its ledger. If there are none, the share is acked.
    #[inline(always)]
    pub fn inherit(&mut self, count: usize, share: u64, acks: &mut AckBatch) {
        let (lineage, share) = (&mut self.emits.lineage, share ^ self.issued);
        match (count - lineage.covered, &self.current) {
            (1, &Roots::One(root)) => lineage.cover_one(root, share),
            (0, roots) => acks.ack(roots, share),
            (len, roots) => lineage.cover(roots, share, len),
        }
    }

    /// Covers the last tuple with trees of its own. `join` is given its share, and finds those.
    pub fn cover_alone(&mut self, count: usize, join: impl FnOnce(u64) -> Roots) {
        self.seal(count - 1);
        let share = self.shares.draw();
        self.emits.lineage.cover(&join(share), share, 1);
    }

    /// Covers the last tuple, which begins a tree.
    #[inline(always)]
    pub fn cover_root(&mut self, count: usize, root: Root, share: u64) {
        self.seal(count - 1);
        self.emits.lineage.cover_one(root, share);
    }

    /// Names the task of a column's last tuple.
    #[inline]
    pub fn address(&mut self, column: usize, task: TaskId) {
        self.emits.addresses_of(column).push(task);
    }

    /// Counts the memory that a tuple owns, so that large ones do not gather.
    #[inline(always)]
    pub(super) fn weigh(&mut self, heap_bytes: usize) {
        if heap_bytes > 0 {
            self.emits.heap_bytes += heap_bytes;
            if self.emits.heap_bytes >= BATCH_BYTES && self.fanout.is_some() {
                self.limit = 0;
            }
        }
    }

    /// Routes the tuples if there are enough. With hooks, this follows every emit.
    #[inline(never)]
    pub(super) fn on_limit(&mut self, columns: Columns<'_, '_>, count: usize) {
        self.end_mirror();
        if let Some(was_due) = self.held {
            // Far past its limit, it ends the turn after the current call.
            self.fanout.iter().filter(|_| was_due).for_each(|fanout| fanout.interrupt());
            (self.held, self.limit) = (Some(true), 2 * count + MOST_HELD);
            return;
        }
        if let Some(fanout) = self.fanout.as_mut().filter(|fanout| fanout.has_hooks()) {
            let is_full = count >= fanout.pile() || self.emits.heap_bytes >= BATCH_BYTES;
            self.limit = count + 1;
            self.or_break_down(|meta, fanout| {
                fanout.observe(columns, &meta.emits, count);
                Ok(())
            });
            if !is_full {
                return;
            }
        }
        self.empty(columns, true);
    }

    /// Keeps every emit from now until [`release`](Self::release).
    pub fn hold(&mut self) {
        self.held = Some(false);
    }

    /// First drops the emits of the current call, if that is to be undone.
    pub fn release(&mut self, columns: Columns<'_, '_>, undoes: bool) {
        if undoes {
            self.emits.truncate(columns, self.call_began_at);
        }
        if self.held.take() == Some(true) {
            self.limit = 1;
            self.on_limit(columns, columns.iter().map(|column| column.count()).sum());
        }
    }

    /// Moves the tuples into the channels, between turns.
    pub fn route(&mut self, columns: Columns<'_, '_>) {
        self.fanout.iter_mut().for_each(|fanout| fanout.set_hurry(false));
        self.empty(columns, false);
    }

    fn empty(&mut self, columns: Columns<'_, '_>, may_wait: bool) {
        let count = columns.iter().map(|column| column.count()).sum();
        if count == 0 {
            return;
        }
        self.seal(count);
        self.or_break_down(|meta, fanout| {
            fanout.route(columns, &mut meta.emits, &mut meta.shares, may_wait)?;
            meta.limit = if fanout.has_hooks() { 1 } else { fanout.pile() };
            Ok(())
        });
        self.clear(columns);
        (self.last_count, self.generation) = (count, self.generation + 1);
    }

    pub fn clear(&mut self, columns: Columns<'_, '_>) {
        columns.iter_mut().for_each(|column| column.keep(0));
        self.emits.clear();
    }

    /// Takes over the sealed emits of an async call's twin.
    pub fn absorb(&mut self, columns: Columns<'_, '_>, twin: &mut Self, theirs: Columns<'_, '_>) {
        let (count, added) =
            (columns.iter().map(|it| it.count()).sum(), twin.emits.lineage.covered);
        self.seal(count);
        columns.iter_mut().zip(theirs).for_each(|(ours, theirs)| ours.absorb(*theirs));
        let (ours, theirs) = (&mut self.emits, &mut twin.emits);
        Splitter::new(&mut theirs.lineage).move_to(&mut ours.lineage, added, &mut self.shares);
        ours.order.append(&mut theirs.order);
        for (column, addresses) in theirs.addresses.iter_mut().enumerate() {
            ours.addresses_of(column).append(addresses);
        }
        self.weigh(twin.emits.heap_bytes);
        if count + added >= self.limit {
            self.on_limit(columns, count + added);
        }
    }

    pub fn hurry(&mut self) {
        if let Some(fanout) = &mut self.fanout {
            fanout.set_hurry(true);
            self.limit = 1;
        }
    }

    pub fn is_blocked(&mut self) -> bool {
        self.or_break_down(|_, fanout| Ok(fanout.is_blocked())).unwrap_or(false)
    }

    /// A failure in the fanout ends the run, and closes the buffer.
    fn or_break_down<R>(
        &mut self,
        call: impl FnOnce(&mut Self, &mut Fanout) -> Result<R, Fault>,
    ) -> Option<R> {
        let mut fanout = self.fanout.take()?;
        let result = catch_panic(|| call(self, &mut fanout));
        let result = result.inspect_err(|fault| fanout.abort(fault)).ok()?;
        self.fanout = Some(fanout);
        Some(result)
    }
}
