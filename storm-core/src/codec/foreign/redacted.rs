//! Marks the self-describing values that are or hold a `#[redact]` field, so that they are never shown.
//!
//! Serde cannot pass that to a serializer without other formats seeing it, so it goes by the thread.

use std::cell::Cell;

use serde::{Serialize, Serializer};

use super::tag;
use crate::codec::encoder::Encoder;
use crate::codec::error::Error;

thread_local! {
    /// Whether one has been serialized for the innermost value that is being written.
    static HAS_REDACTED: Cell<bool> = const { Cell::new(false) };
}

/// For a field that a function of the user's is about to write.
#[inline]
pub fn note_redacted() {
    HAS_REDACTED.set(true);
}

/// The `serialize_with` of any other.
#[inline]
pub fn serialize_redacted<T: Serialize + ?Sized, S: Serializer>(
    value: &T,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    note_redacted();
    value.serialize(serializer)
}

impl Encoder<'_> {
    /// Writes a whole self-describing value, or an item, key or value of one.
    #[inline]
    pub(super) fn marking_redacted(
        &mut self,
        write: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (start, outer) = (self.len(), HAS_REDACTED.replace(false));
        let written = write(self);
        if HAS_REDACTED.replace(outer) {
            self.insert(start, tag::REDACTED);
        }
        written
    }
}
