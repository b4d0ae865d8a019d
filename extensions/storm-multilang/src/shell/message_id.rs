use std::fmt;
use std::sync::Arc;

use super::message::Message;

/// The id that a shell spout's child gave a tuple.
pub struct MessageId {
    /// It has the id, and all that a replay needs.
    pub(super) emit: Arc<Message>,
    /// Which of the task's children that was.
    pub(super) generation: u64,
    pub(super) is_replay: bool,
}

impl fmt::Debug for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.emit.id.as_ref().map_or("", |id| id.get()))
    }
}
