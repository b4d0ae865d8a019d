//! How a connector's loop takes part in checkpoints.

use bytes::Bytes;

use crate::topology::Recovery;
use crate::watermark::Progress;
use crate::{Context, Fault};

/// A spout or bolt that saves bytes of its own. It is called only in a stateful topology:
/// `restore` before `open` or `prepare`, and then `save` and `commit` in turn.
///
/// A run may end or roll back at any point, so a `save` need not get its `commit`. Any error ends
/// the run.
pub trait Participant {
    /// For a spout: what it does after a restart. This may be asked before `restore`.
    fn recovery(&self) -> Recovery {
        Recovery::default()
    }

    /// For a spout that makes its own watermarks, by partition: what holds for all that it has yet to
    /// emit. It is asked between calls, about once a millisecond.
    fn progress(&mut self) -> Option<Progress> {
        None
    }

    /// Gives it what was saved.
    fn restore(&mut self, inheritance: Inheritance) -> Result<(), Fault>;

    /// Follows `restore` in a task that will not start. It reads what was saved as a start would, and
    /// touches nothing outside. Returns what only a start could settle, if there is anything.
    fn rehearse(&mut self, _ctx: &Context) -> Result<Option<String>, Fault> {
        Ok(None)
    }

    /// All that it needs to go on from here: a spout after its last emit, and a bolt after its last
    /// input. These bytes replace the last, and are stored only if they differ. None stand for no state.
    ///
    /// A bolt is asked only once it is [idle](crate::Load::Idle) and has settled every tuple.
    fn save(&mut self, ctx: &Context) -> Result<Vec<u8>, Fault>;

    /// The checkpoint of the last `save` is complete.
    fn commit(&mut self, ctx: &Context) -> Result<(), Fault>;
}

/// What a [`Participant`] starts from.
pub struct Inheritance {
    /// Random, and the same for as long as the store keeps its checkpoints. With no store, each
    /// run has its own.
    pub store_id: u64,
    /// Greater at each start or rollback on that store.
    pub generation: u64,
    /// Whether there is a store. If not, there will be no restart and no rollback.
    pub is_durable: bool,
    /// What each task of the component last saved. Their number may differ from today's, and is zero
    /// at the first start. Whatever no task saves again is gone with the next checkpoint.
    pub saved: Vec<Bytes>,
}
