//! One buffer for all of a task's streams, which it needs if two of them reach the same bolt.
//!
//! Their tuples must then stay in the order of their emits, and any emit may have to send them all.
//! So each emit takes a lock. The end of each input would take it again, which costs a sixth of the
//! rate of a cheap bolt. Instead it leaves word, and whoever takes the lock next catches up.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use storm_acker::Root;

use super::column::Column;
use super::emits::Columns;
use super::meta::BufferMeta;
use crate::engine::lineage::acks::AckBatch;
use crate::engine::lineage::cursor::Cursor;
use crate::engine::lineage::span::Roots;
use crate::engine::lock::{Guard, Lock};

/// The atomics are written between calls, when no other thread can have an output.
#[derive(Default)]
pub struct MergedBuffer {
    contents: Lock<Contents>,
    /// Whether the family that the contents are anchored to is over. If so, what was left of its
    /// share, and the root of the family that is being executed.
    is_behind: AtomicBool,
    share: AtomicU64,
    root: AtomicU64,
}

#[derive(Default)]
pub struct Contents {
    pub(super) columns: Vec<Box<dyn Column>>,
    pub meta: BufferMeta,
    /// The shares that no emit was there to inherit.
    pub acks: AckBatch,
}

impl MergedBuffer {
    #[inline(always)]
    pub fn lock(&self) -> Guard<'_, Contents> {
        let mut contents = self.contents.lock();
        if self.is_behind.load(Relaxed) {
            self.is_behind.store(false, Relaxed);
            let (count, Contents { meta, acks, .. }) = (contents.count(), &mut *contents);
            meta.inherit(count, self.share.load(Relaxed), acks);
            meta.anchor_to(&Roots::One(Root::from_bits(self.root.load(Relaxed))));
        }
        contents
    }

    /// Gives the plain emits the share of the cursor's family, and moves on to the next.
    #[inline(always)]
    pub fn end_family(&self, cursor: &mut Cursor, acks: &mut AckBatch) {
        if self.is_behind.load(Relaxed) {
            // Nothing has been emitted since the last family.
            acks.ack(&cursor.roots, cursor.share);
        } else {
            self.share.store(cursor.share, Relaxed);
            self.is_behind.store(true, Relaxed);
        }
        cursor.advance();
        match &cursor.roots {
            Roots::One(root) => self.root.store(root.to_bits(), Relaxed),
            roots => self.anchor_to(roots),
        }
    }

    #[inline(never)]
    fn anchor_to(&self, roots: &Roots) {
        self.lock().meta.anchor_to(roots);
    }
}

impl Contents {
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.meta.emits.order.len()
    }

    pub fn with_columns<R>(
        &mut self,
        call: impl FnOnce(&mut BufferMeta, Columns<'_, '_>) -> R,
    ) -> R {
        let mut columns: Vec<_> = self.columns.iter_mut().map(|column| &mut **column).collect();
        call(&mut self.meta, &mut columns)
    }

    #[inline(never)]
    pub(super) fn on_limit(&mut self) {
        let count = self.count();
        self.with_columns(|meta, columns| meta.on_limit(columns, count));
    }
}
