//! Emits the records of one batch in turn.

use storm_core::meter::Counter;
use storm_core::{Context, DeadLetter, Fault, Timestamp, catch_panic};

use crate::connector::reader::partition::Partition;
use crate::connector::reader::record;
use crate::connector::reader::streams::Streams;
use crate::connector::reader::time::note_time;
use crate::connector::reader::traits::Records;
use crate::connector::retries::require_dead_letters;

pub struct Cursor<B: Records> {
    pub partition: Partition<B::Position>,
    pub records: B,
    /// How many records have been emitted, skipped or made dead letters.
    pub taken: usize,
    /// The greatest event time among them.
    pub latest: Timestamp,
    /// How many of those the last save covers.
    pub saved: usize,
    /// How many of those the source has been told of.
    settled: usize,
    count: usize,
    skipped: Option<Counter>,
}

impl<B: Records> Cursor<B> {
    pub fn new(partition: Partition<B::Position>, records: B) -> Self {
        let (count, latest) = (records.count(), Timestamp::MIN);
        Self { partition, records, taken: 0, latest, saved: 0, settled: 0, count, skipped: None }
    }

    #[inline(always)]
    pub fn untaken(&self) -> usize {
        self.count - self.taken
    }

    /// After an error the record is still the next, so that no checkpoint passes it.
    #[inline(always)]
    pub fn emit(&mut self, out: &mut Streams<B>, ctx: &Context) -> Result<(), Fault> {
        match catch_panic(|| self.records.decode_once(self.taken)) {
            Ok(Some(tuple)) => {
                note_time(&mut self.latest, &tuple, ctx);
                out.out.emit(tuple);
            }
            Ok(None) => self.skip(ctx),
            Err(fault) => self.reject(fault, out, ctx)?,
        }
        self.taken += 1;
        Ok(())
    }

    /// Tells the source of the records that were saved. Returns whether that was the last of them.
    pub fn settle(&mut self, ctx: &Context) -> bool {
        (self.settled..self.saved).for_each(|index| record::settle(&mut self.records, index, ctx));
        self.settled = self.saved;
        self.settled == self.count
    }

    #[inline(never)]
    fn skip(&mut self, ctx: &Context) {
        self.skipped.get_or_insert_with(|| ctx.counter("skipped")).add(1);
    }

    #[cold]
    fn reject(&mut self, fault: Fault, out: &mut Streams<B>, ctx: &Context) -> Result<(), Fault> {
        let cause = record::cause(&self.records, self.taken, fault).to_string();
        require_dead_letters(&cause, ctx)?;
        let tuple =
            catch_panic(|| Ok(self.records.letter(self.taken))).map_err(Fault::permanent)?;
        out.dead_letters.emit(DeadLetter { tuple, tries: 0, component: None, cause });
        Ok(())
    }
}
