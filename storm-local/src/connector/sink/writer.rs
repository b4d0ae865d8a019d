use storm_core::{Context, Fault, Tuple};

use super::batch::Batch;

/// The part of a sink that knows its destination. [`Sink`](crate::Sink) does the rest.
///
/// Output takes two steps. The [`encoder`](Self::encoder) makes a *record* of each tuple, which is
/// plain data that needs no connection. Then [`write`](Self::write) commits a batch of records.
/// A task has one write in flight, and encodes the next batch meanwhile.
///
/// The futures run on the task's thread, and may use tokio's sockets, timers and `spawn`. They may
/// also block, but then nothing is encoded meanwhile, and the call must not outlast the message
/// timeout. The writer is dropped when its task cleans up.
pub trait Writer: Send + 'static {
    /// The tuples that it takes.
    type Input: Tuple;
    /// What a write needs of a tuple besides its bytes, such as a key. It is often `()`.
    type Record: Tuple;

    /// Runs before any tuple flows. In a simulation it may block, but not await.
    ///
    /// # Errors
    /// Any error ends the run.
    #[allow(unused_variables)]
    fn open(&mut self, ctx: &Context) -> impl Future<Output = Result<(), Fault>> + Send {
        async { Ok(()) }
    }

    /// Runs once, after `open`. The function appends a tuple's bytes to those of its batch, and
    /// returns the rest of the record. An error or a panic in it fails that tuple alone.
    fn encoder(
        &self,
    ) -> impl FnMut(Self::Input, &mut Vec<u8>) -> Result<Self::Record, Fault> + Send + 'static;

    /// Writes the records in order, reconnecting if need be. On `Ok` their tuples are acked.
    ///
    /// A write that is still pending soon after a kill's deadline is dropped, with the writer.
    ///
    /// # Errors
    /// The variant says what happens next. A panic ends the run.
    fn write(
        &mut self,
        batch: Batch<'_, Self::Record>,
    ) -> impl Future<Output = Result<(), WriteError>> + Send;

    /// Runs last, unless the run ends with tuples unwritten. Then the writer is only dropped.
    ///
    /// # Errors
    /// Any error makes the run fail.
    fn close(&mut self) -> Result<(), Fault> {
        Ok(())
    }
}

pub type Encoder<W> = Box<
    dyn FnMut(<W as Writer>::Input, &mut Vec<u8>) -> Result<<W as Writer>::Record, Fault> + Send,
>;

/// Why a batch was not written. Each [`Fault`] should name the destination and the cause.
#[derive(Clone, Debug)]
pub enum WriteError {
    /// The destination is at fault. The same batch is offered again after a pause, for as long as
    /// it takes.
    Outage(Fault),
    /// Like an outage, but the batch is offered in halves. Writes grow again once they are quick.
    TooSlow(Fault),
    /// Some record is at fault, and none was written. The batch is halved until that record is
    /// alone, and then its tuple fails with this fault.
    Refused(Fault),
    /// All were written except the records at these positions. Those whose fault is
    /// [transient](Fault::transient) are offered again, as in an outage. The others' tuples fail.
    Partial(Vec<(usize, Fault)>),
    /// Nothing can be written any more. The run ends.
    Fatal(Fault),
}
