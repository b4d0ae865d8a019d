//! Emptied tuple buffers, kept for the next batches that this thread fills.
//!
//! An allocator hands a freed buffer back to the thread that made it, which must then take every
//! line of it from the reader's cache. The reader can write to it for nothing.

use std::any::Any;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::convert::identity;
use std::vec::IntoIter;

/// About a core's own cache. Anything older has left it.
const MOST_BYTES: usize = 1 << 20;
/// Smaller buffers cost more to look after than to fetch.
const LEAST_BYTES: usize = 4 << 10;

thread_local! {
    static SPARES: RefCell<Option<BufferPool>> = const { RefCell::new(None) };
}

#[derive(Default)]
struct BufferPool {
    /// Empty `Vec`s, each with its size in bytes. The latest is last.
    buffers: VecDeque<(usize, Box<dyn Any>)>,
    bytes: usize,
}

/// Has this thread keep spare buffers from now on. That pays on one that many tasks share.
pub fn pool_buffers() {
    SPARES.set(Some(BufferPool::default()));
}

/// The buffer of an iterator that has ended.
pub fn reclaim<T>(emptied: IntoIter<T>) -> Vec<T> {
    // Through an adapter, `collect` reuses the allocation however little is left in it.
    #[expect(clippy::map_identity)]
    emptied.map(identity).collect()
}

pub fn give<T: 'static>(buffer: Vec<T>) {
    let bytes = buffer.capacity() * size_of::<T>();
    if bytes >= LEAST_BYTES {
        give_any(bytes, Box::new(buffer));
    }
}

fn give_any(bytes: usize, buffer: Box<dyn Any>) {
    SPARES.with_borrow_mut(|pool| {
        let Some(pool) = pool else { return };
        pool.buffers.push_back((bytes, buffer));
        pool.bytes += bytes;
        while pool.bytes > MOST_BYTES {
            pool.bytes -= pool.buffers.pop_front().expect("they add up").0;
        }
    });
}

/// An empty buffer with room for this many tuples. Few distinct sizes make for more reuse.
pub fn take<T: 'static>(tuples: usize) -> Vec<T> {
    let capacity = tuples.next_power_of_two();
    match take_any(capacity * size_of::<T>(), |buffer| buffer.is::<Vec<T>>()) {
        Some(buffer) => *buffer.downcast().expect("it suits"),
        None => Vec::with_capacity(capacity),
    }
}

fn take_any(bytes: usize, suits: fn(&dyn Any) -> bool) -> Option<Box<dyn Any>> {
    SPARES.with_borrow_mut(|pool| {
        let pool = pool.as_mut().filter(|_| bytes >= LEAST_BYTES)?;
        let at = pool.buffers.iter().rposition(|(size, it)| *size == bytes && suits(&**it))?;
        pool.bytes -= bytes;
        pool.buffers.remove(at).map(|(_, buffer)| buffer)
    })
}
