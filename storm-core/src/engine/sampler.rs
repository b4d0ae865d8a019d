//! Copies a few emitted tuples as text, while somebody is looking.

use std::fmt::{self, Write};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::catch_panic;
use crate::{AnyTuple, Field, TaskId};

const LONGEST_VALUE: usize = 512;

/// A tuple that a task has emitted, as text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SampledTuple {
    /// The task that emitted it.
    pub task: TaskId,
    /// The stream that it was emitted to.
    pub stream: String,
    /// Each field's name and `Debug` form, cut at 512 bytes. A redacted field has no value.
    /// An enum is one field, `value`.
    pub fields: Vec<(String, Option<String>)>,
}

#[derive(Debug, Default)]
pub struct Sampler {
    /// How many more to take.
    wanted: AtomicUsize,
    pub taken: Mutex<Vec<SampledTuple>>,
}

impl Sampler {
    /// Forgets the last sample, and takes a tuple from each of the next batches.
    pub fn restart(&self, tuples: usize) {
        let mut taken = self.taken.lock();
        taken.clear();
        self.wanted.store(tuples, Relaxed);
    }

    #[inline]
    pub(crate) fn offer<'a>(
        &self,
        task: TaskId,
        stream: &str,
        tuple: impl Fn() -> &'a dyn AnyTuple,
    ) {
        if self.wanted.load(Relaxed) > 0 {
            self.take(task, stream, tuple());
        }
    }

    #[cold]
    fn take(&self, task: TaskId, stream: &str, tuple: &dyn AnyTuple) {
        // Looking must not end a run, whatever the user's `Debug` does.
        let fields = catch_panic(|| {
            // An enum has no fields of its own, and its `Debug` leaves out the redacted ones.
            if tuple.fields().is_empty() {
                return Ok(vec![("value".to_owned(), Some(excerpt(tuple)))]);
            }
            let fields = (0..).map_while(|position| tuple.at(position));
            Ok(fields.map(|field| (field.spec().name.to_owned(), show(field))).collect())
        });
        // A panic's message could quote a redacted field.
        let unshown = |_| vec![("(panic)".to_owned(), Some("in `Clone` or `Debug`".to_owned()))];
        let fields = fields.unwrap_or_else(unshown);
        let mut taken = self.taken.lock();
        if let Some(fewer) = self.wanted.load(Relaxed).checked_sub(1) {
            self.wanted.store(fewer, Relaxed);
            taken.push(SampledTuple { task, stream: stream.to_owned(), fields });
        }
    }
}

fn show(field: Field<'_>) -> Option<String> {
    (!field.spec().redacted).then(|| excerpt(&field))
}

fn excerpt(value: &dyn fmt::Debug) -> String {
    let mut excerpt = Excerpt(String::new());
    if write!(excerpt, "{value:?}").is_err() {
        excerpt.0.push('…');
    }
    excerpt.0
}

/// Fails once it is full, so that a huge value is never formatted whole.
struct Excerpt(String);

impl Write for Excerpt {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fits = text.floor_char_boundary(LONGEST_VALUE - self.0.len());
        self.0.push_str(&text[..fits]);
        if fits == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}
