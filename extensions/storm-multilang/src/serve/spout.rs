//! Serves a spout. Its tuples wait until Storm asks for them, and are settled as Storm says.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SendError};
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use storm_core::topology::{Grouped, Options, SpoutNode};
use storm_core::{Fault, Outputs, Spout, TopologyBuilder, TypedOutput};

use super::egress::{HostTopology, Outgoing};
use super::{ServeError, StormTask};

/// Storm times the tuples out, and may leave them waiting for as long as it likes.
const NO_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3_600);
const WAITING: usize = 64;

/// A spout with the streams `O` that is about to be served. Declare its outputs, then
/// [`serve`](Self::serve).
#[must_use]
pub struct ServedSpout<O> {
    host: HostTopology,
    spout: SpoutNode<O>,
    waiting: Receiver<Outgoing>,
}

#[derive(Deserialize)]
#[serde(tag = "command", rename_all = "lowercase")]
enum Command {
    Next,
    Ack { id: String },
    Fail { id: String },
    Activate,
    Deactivate,
}

impl StormTask {
    /// Begins to serve `spout`.
    pub fn spout<S: Spout<Id>, Id: Send + 'static>(self, spout: S) -> ServedSpout<S::Outputs> {
        let options = self.place(Options::default().shared_pool(spout.needs_pool()));
        let (mut builder, mut spout) = (TopologyBuilder::new(), Some(spout));
        let spout = builder.spout_with::<S, Id, S>(self.component(), options, move |_| {
            spout.take().expect("one task")
        });
        let (queue, waiting) = mpsc::sync_channel(WAITING);
        let deliver = Arc::new(move |outgoing| {
            queue.send(outgoing).unwrap_or_else(|SendError(outgoing)| turn_back(outgoing));
        });
        ServedSpout { host: HostTopology::new(self, builder, deliver), spout, waiting }
    }
}

impl<O: Outputs> ServedSpout<O> {
    /// Passes one of its streams to Storm, as in `.output(|streams| &streams.out)`.
    pub fn output<S: TypedOutput<Addressing = Grouped>>(
        mut self,
        select: impl FnOnce(&O) -> &S,
    ) -> Self {
        self.host.add_output(self.spout.stream(select));
        self
    }

    /// Runs the spout until Storm ends this process.
    ///
    /// # Errors
    /// If its streams do not match Storm's, or it meets an error that ends a run. Storm is told.
    pub fn serve(self) -> Result<(), ServeError> {
        let Self { host: HostTopology { task, builder, .. }, waiting, .. } = self;
        let running = task.submit(task.config().message_timeout(NO_TIMEOUT), builder.build())?;
        let waiting = Arc::new(Mutex::new(Some(waiting)));
        let (writer, steering, unsent) = (task.writer.clone(), running.clone(), waiting.clone());
        let (mut unsettled, mut ids) = (HashMap::new(), (0_u64..).map(|id| id.to_string()));

        let handle = move |command| {
            match command {
                // One at a time, so that `topology.max.spout.pending` holds.
                Command::Next => {
                    let next = waiting.lock().as_ref().and_then(|waiting| waiting.try_recv().ok());
                    if let Some(Outgoing { stream, values, receipt }) = next {
                        let id = ids.next().filter(|_| !receipt.trees().is_empty());
                        writer.emit(&stream, &values, id.clone(), &[]);
                        match id {
                            Some(id) => _ = unsettled.insert(id, receipt),
                            None => receipt.ack(),
                        }
                    }
                }
                Command::Ack { id } => unsettled.remove(&id).into_iter().for_each(|it| it.ack()),
                Command::Fail { id } => unsettled.remove(&id).into_iter().for_each(|it| it.fail()),
                // These fail only once the spout has ended.
                Command::Activate => _ = steering.activate(),
                Command::Deactivate => _ = steering.deactivate(),
            }
            writer.sync();
            Ok(())
        };
        let release = move || {
            let unsent = unsent.lock().take();
            unsent.iter().flat_map(|unsent| unsent.try_iter().take(WAITING)).for_each(turn_back);
        };
        task.converse(running, handle, release)
    }
}

fn turn_back(outgoing: Outgoing) {
    outgoing.receipt.fail_with(Fault::transient("Storm ended the task before it took the tuple"));
}
