//! Takes each record from its first emit, through its replays, until it is settled.

use std::collections::HashMap;

use storm_core::meter::Counter;
use storm_core::{Context, Failure, Fault, Timestamp, catch_panic};

use super::batches::{Batches, RecordId};
use super::options::Options;
use super::record;
use super::streams::Streams;
use super::time::note_time;
use super::traits::Records;
use crate::connector::retries::{Retries, Ticket};

/// While replays are waiting, so many new records are emitted for each look at the clock.
const RECORDS_PER_LOOK: usize = 256;

pub struct Emitter<B: Records> {
    pub batches: Batches<B>,
    pub retries: Retries<RecordId>,
    /// The greatest event time that the current batch has emitted.
    pub latest: Timestamp,
    /// The tickets of replays and dead letters in flight. A first try needs none.
    replayed: HashMap<RecordId, Ticket<RecordId>>,
    /// How many more new records may be emitted without asking `retries`.
    allowance: usize,
    replays: bool,
    skipped: Option<Counter>,
    ctx: Context,
}

impl<B: Records> Emitter<B> {
    pub fn new(options: &Options, ctx: &Context) -> Self {
        Self {
            batches: Batches::new(),
            retries: Retries::new(options.policy),
            latest: Timestamp::MIN,
            replayed: HashMap::new(),
            allowance: 0,
            replays: options.replays,
            skipped: None,
            ctx: ctx.clone(),
        }
    }

    /// Emits the next record of the current batch, now that `retries` has asked for a new one.
    pub fn emit_and_allow_more(&mut self, out: &mut Streams<B>) -> Result<(), Fault> {
        self.allowance = match self.retries.is_calm() {
            true => usize::MAX,
            // A simulation's clock may leap between two calls.
            false if self.ctx.is_simulated() => 0,
            false => RECORDS_PER_LOOK,
        };
        if !self.emit_new(out)? {
            self.batches.leave_current();
        }
        Ok(())
    }

    /// Emits one more, unless there is none or something has happened since. Returns whether it did.
    #[inline(always)]
    pub fn emit_if_allowed(&mut self, out: &mut Streams<B>) -> Result<bool, Fault> {
        if self.allowance == 0 || !self.retries.has_room() {
            return Ok(false);
        }
        self.allowance -= 1;
        self.emit_new(out)
    }

    pub fn end_allowance(&mut self) {
        self.allowance = 0;
    }

    /// Returns whether the record was the last in flight of its batch.
    #[inline(always)]
    pub fn ack(&mut self, id: RecordId) -> bool {
        self.allowance = 0;
        let batch = &self.batches[id];
        if batch.has_failed(id) {
            self.retire_ticket(id);
        } else {
            self.retries.first_try_landed(batch.bytes_each);
        }
        let is_last = self.batches.settle(id, &self.ctx).land();
        if is_last {
            self.batches.come_to_rest(id);
        }
        is_last
    }

    pub fn fail(&mut self, id: RecordId, why: &Failure) -> Result<(), Fault> {
        self.allowance = 0;
        let bytes = self.batches[id].bytes_each;
        let ticket = self.replayed.remove(&id).unwrap_or_else(|| Ticket::new(id, bytes));
        if self.batches[id].partition.is_revoked() {
            self.leave_to_next_owner(ticket);
            return Ok(());
        } else if !self.replays {
            let record = self.batches[id].records.describe(id.index());
            let record = record.as_deref().unwrap_or("a tuple");
            return Err(Fault::new(format_args!("{record} was not fully processed: {why}")));
        }
        let outcome = self.retries.failed(ticket, why, &self.ctx);
        outcome.map_err(|fault| record::locate(&self.batches[id].records, id.index(), fault))
    }

    /// Returns whether the current batch had a record to give.
    #[inline(always)]
    fn emit_new(&mut self, out: &mut Streams<B>) -> Result<bool, Fault> {
        let Some((id, batch)) = self.batches.take() else { return Ok(false) };
        match catch_panic(|| batch.records.decode(id.index())) {
            Ok(Some(tuple)) => {
                batch.launch();
                note_time(&mut self.latest, &tuple, &self.ctx);
                self.retries.first_try_sent(batch.bytes_each);
                out.out.emit_with_id(tuple, id);
            }
            Ok(None) => self.skip(id),
            Err(fault) => {
                batch.launch();
                self.reject(id, fault)?;
            }
        }
        Ok(true)
    }

    pub fn replay(&mut self, ticket: Ticket<RecordId>, out: &mut Streams<B>) -> Result<(), Fault> {
        let id = ticket.id;
        let batch = &mut self.batches[id];
        if batch.partition.is_revoked() {
            self.leave_to_next_owner(ticket);
            return Ok(());
        }
        let letter = catch_panic(|| Ok(ticket.letter(|| batch.records.letter(id.index()))));
        batch.mark_failed(id);
        self.replayed.insert(id, ticket);
        if let Some(letter) = letter.map_err(Fault::permanent)? {
            out.dead_letters.emit_with_id(letter, id);
            return Ok(());
        }
        // A decoder may change its mind, as one that looks something up does.
        match catch_panic(|| batch.records.decode(id.index())) {
            Ok(Some(tuple)) => out.out.emit_with_id(tuple, id),
            Ok(None) => {
                self.retire_ticket(id);
                self.skip(id);
                self.land(id);
            }
            Err(fault) => {
                self.retire_ticket(id);
                self.reject(id, fault)?;
            }
        }
        Ok(())
    }

    #[cold]
    fn retire_ticket(&mut self, id: RecordId) {
        self.retries.acked(self.replayed.remove(&id).expect("a replay has a ticket"));
    }

    /// The record stays unsettled, so that the partition's position stops before it.
    fn leave_to_next_owner(&mut self, ticket: Ticket<RecordId>) {
        let id = self.retries.acked(ticket);
        self.land(id);
    }

    fn land(&mut self, id: RecordId) {
        if self.batches[id].land() {
            self.batches.come_to_rest(id);
        }
    }

    #[inline(never)]
    fn skip(&mut self, id: RecordId) {
        self.skipped.get_or_insert_with(|| self.ctx.counter("skipped")).add(1);
        self.batches.settle(id, &self.ctx);
    }

    #[cold]
    fn reject(&mut self, id: RecordId, fault: Fault) -> Result<(), Fault> {
        self.allowance = 0;
        let cause = record::cause(&self.batches[id].records, id.index(), fault);
        let ticket = Ticket::new(id, self.batches[id].bytes_each);
        self.retries.reject(ticket, cause, &self.ctx)
    }
}
