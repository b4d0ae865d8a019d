//! Where a stream's emits gather before they are routed.
//!
//! An emit is a push onto one `Vec`. Anchoring is settled once per span of tuples, and groupings are
//! called once per pile.

use std::any::{Any, type_name};
use std::hint::cold_path;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::column::{Column, typed};
use super::merged::MergedBuffer;
use super::meta::BufferMeta;
use super::room;
use crate::engine::lineage::claim::{Claim, join_trees};
use crate::engine::lineage::span::Roots;
use crate::topology::StreamSpec;
use crate::{TaskId, Tuple};

pub struct OutputBuffer<T> {
    tuples: Vec<T>,
    meta: BufferMeta,
    /// If this is set, emits go there, and `tuples` never has room.
    merged: Option<Arc<MergedBuffer>>,
    /// The stream's position among its component's.
    index: usize,
    is_direct: bool,
}

impl<T: Tuple> OutputBuffer<T> {
    pub fn new(is_direct: bool) -> Self {
        Self { tuples: Vec::new(), meta: BufferMeta::default(), merged: None, index: 0, is_direct }
    }

    pub fn index(&self) -> usize {
        self.index
    }

    /// Adds a tuple, for the task `to` if the stream is direct. Unless `cover` gives it a lineage,
    /// it is a plain emit. That is given the number of tuples in the buffer, this one included.
    #[inline(always)]
    pub fn push(
        &mut self,
        tuple: T,
        to: Option<TaskId>,
        cover: impl FnOnce(&mut BufferMeta, usize),
    ) {
        let heap_bytes = tuple.heap_bytes();
        let tuple = ManuallyDrop::new(tuple);
        // Joined by `&&`, both tests would run on every emit, which costs a bare pipeline a sixth.
        if self.tuples.len() >= self.tuples.capacity() {
            cold_path();
            if self.merged.is_some() {
                return self.push_merged(tuple, to, cover);
            }
            room::grow(&mut self.tuples, self.meta.last_count);
        }
        room::push(&mut self.tuples, tuple, self.meta.last_count);
        self.meta.weigh(heap_bytes);
        if let Some(task) = to {
            self.meta.address(0, task);
        }
        cover(&mut self.meta, self.tuples.len());
        if self.tuples.len() >= self.meta.limit {
            self.on_limit();
        }
    }

    #[cold]
    #[inline(never)]
    fn on_limit(&mut self) {
        let count = self.tuples.len();
        self.meta.on_limit(&mut [&mut self.tuples], count);
    }

    #[inline(always)]
    fn push_merged(
        &self,
        tuple: ManuallyDrop<T>,
        to: Option<TaskId>,
        cover: impl FnOnce(&mut BufferMeta, usize),
    ) {
        let Some(merged) = &self.merged else { return };
        let merged = &mut *merged.lock();
        merged.meta.weigh(tuple.heap_bytes());
        let column = typed(&mut *merged.columns[self.index]);
        room::push(column, tuple, 1);
        merged.meta.emits.order.push(self.index as u16);
        if let Some(task) = to {
            merged.meta.address(self.index, task);
        }
        let count = merged.count();
        cover(&mut merged.meta, count);
        if count >= merged.meta.limit {
            merged.on_limit();
        }
    }

    /// Adds a tuple that belongs to no tree.
    pub fn push_unanchored(&mut self, tuple: T, to: Option<TaskId>) {
        self.push(tuple, to, |meta, count| {
            if !meta.is_anchored_to(&Roots::None) {
                meta.cover_alone(count, |_| Roots::None);
            }
        });
    }

    /// Adds a tuple that joins the trees of all the anchors.
    #[inline(always)]
    pub fn push_anchored<'a>(
        &mut self,
        tuple: T,
        to: Option<TaskId>,
        mut anchors: impl Iterator<Item = &'a Claim>,
    ) {
        // Collected first, so that a panic in the iterator leaves no tuple without its lineage.
        let first = anchors.next();
        let others: Vec<_> = anchors.collect();
        self.push(
            tuple,
            to,
            #[inline(always)]
            |meta, count| {
                // Most are anchored to the call's own input, as a plain emit is.
                if !(others.is_empty() && first.is_some_and(|it| meta.is_anchored_to(&it.roots))) {
                    meta.cover_alone(count, |share| {
                        join_trees(first.into_iter().chain(others), share)
                    });
                }
            },
        );
    }
}

/// An [`OutputBuffer`] of any tuple type.
pub trait AnyBuffer: Any {
    fn describe(&self, name: &'static str, optional: bool) -> StreamSpec;
    fn set_index(&mut self, index: usize);
    /// Its own tuples, and how many there are.
    fn parts(&mut self) -> (&mut BufferMeta, &mut dyn Column, usize);
    /// Emits the tuples of a buffer of the same type, which has only plain emits.
    fn take_plain(&mut self, twin: &mut dyn AnyBuffer);
    /// Makes its emits go to the next column of a merged buffer.
    fn merge_into(&mut self, merged: &Arc<MergedBuffer>);
}

impl<T: Tuple> AnyBuffer for OutputBuffer<T> {
    fn describe(&self, name: &'static str, optional: bool) -> StreamSpec {
        let (tuple_type, fields, direct) = (type_name::<T>(), T::FIELDS, self.is_direct);
        StreamSpec {
            name,
            tuple_type,
            fields,
            direct,
            discarded: false,
            optional,
            has_time: T::HAS_TIME,
            letters_of: None,
        }
    }

    fn set_index(&mut self, index: usize) {
        self.index = index;
    }

    #[inline(always)]
    fn parts(&mut self) -> (&mut BufferMeta, &mut dyn Column, usize) {
        let count = self.tuples.len();
        (&mut self.meta, &mut self.tuples, count)
    }

    #[inline(always)]
    fn take_plain(&mut self, twin: &mut dyn AnyBuffer) {
        let twin: &mut Self = (twin as &mut dyn Any).downcast_mut().expect("twins have one type");
        twin.meta.emits.heap_bytes = 0;
        twin.tuples.drain(..).for_each(|tuple| self.push(tuple, None, |_, _| {}));
    }

    fn merge_into(&mut self, merged: &Arc<MergedBuffer>) {
        let columns = &mut merged.lock().columns;
        (self.index, self.merged) = (columns.len(), Some(merged.clone()));
        columns.push(Box::new(Vec::<T>::new()));
    }
}
