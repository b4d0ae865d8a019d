use std::fmt::Display;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use storm_core::Context;

/// A reader's [`Context`], which can also report lost data. It is cheap to clone and keep.
#[derive(Clone, Debug)]
pub struct ReaderContext {
    ctx: Context,
    losses: Arc<Mutex<Option<Losses>>>,
    /// How many batches the backlog has, once the reader has come to its end.
    backlog: Arc<OnceLock<u64>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Losses {
    first: String,
    count: u64,
}

impl ReaderContext {
    pub(super) fn new(ctx: &Context) -> Self {
        Self { ctx: ctx.clone(), losses: Arc::default(), backlog: Arc::default() }
    }

    /// Says that data was gone before it could be read, as when a log was trimmed. `what` names
    /// the data, the cause and the remedy.
    ///
    /// It is reported as an error at once, and counted in `losses`. The run reads on, and ends with
    /// [`DataLost`](crate::RunError::DataLost). Checkpoints keep it until then, so a crash does not hide it.
    pub fn report_loss(&self, what: impl Display) {
        self.add_losses(Losses { first: what.to_string(), count: 1 });
    }

    pub(super) fn add_losses(&self, Losses { first, count }: Losses) {
        self.ctx.report_error(&first);
        self.ctx.counter("losses").add(count);
        self.losses.lock().get_or_insert(Losses { first, count: 0 }).count += count;
    }

    pub(super) fn losses(&self) -> Option<Losses> {
        self.losses.lock().clone()
    }

    pub(super) fn set_backlog(&self, batches: u64) {
        _ = self.backlog.set(batches);
        self.ctx.waker().wake();
    }

    pub(super) fn backlog(&self) -> Option<u64> {
        self.backlog.get().copied()
    }

    pub(super) fn describe_losses(&self) -> Option<String> {
        let Losses { first, count } = self.losses()?;
        let times = if count > 1 { format!(", {count} times. The first") } else { String::new() };
        Some(format!("data was lost before it could be read{times}: {first}"))
    }
}

impl Deref for ReaderContext {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.ctx
    }
}
