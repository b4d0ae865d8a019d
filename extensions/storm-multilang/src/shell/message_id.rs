use std::fmt;

use serde_json::value::RawValue;

/// The id that a shell spout's child gave a tuple.
pub struct MessageId {
    pub(super) id: Box<RawValue>,
    /// Which of the task's children that was.
    pub(super) generation: u64,
}

impl fmt::Debug for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.id.get())
    }
}
