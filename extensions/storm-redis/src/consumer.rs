//! One spout task's part in its group.
//!
//! An entry is *held* from its read until its `XACK`. The consumer keeps held entries from looking
//! idle, so only those of one that has died, or lost its connection, are ever reclaimed.
//!
//! An entry that is trimmed while it is pending leaves its id behind, until a claim erases that.
//! So whoever erases one reports it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use redis::RedisResult;
use storm_local::reader::ReaderContext;

use crate::entry::{Origin, RawEntry};
use crate::group::{Group, TRIM_REMEDY};
use crate::id::Id;
use crate::stream_info::StreamInfo;

/// So many chores fit in `reclaim_after`, and all but one may be late.
const CHORES_PER_RECLAIM: u32 = 4;

pub struct Consumer {
    pub group: Group,
    origin: Arc<Origin>,
    pub lag: Option<u64>,
    held: BTreeSet<Id>,
    acks: Vec<Id>,
    has_joined: bool,
    /// Where it is in the entries that Redis has under its name: those of an earlier run, or of a
    /// read whose reply was lost.
    own_after: Option<Id>,
    /// Where it is in a search for idle entries.
    claim_from: Option<Id>,
    /// The group's place when it was last seen, and where the latest gap that was reported began.
    last_read: Option<Id>,
    last_gap: Option<Id>,
    chores_at: Instant,
    reclaim_after: Duration,
    ctx: ReaderContext,
}

impl Consumer {
    pub fn new(
        group: Group,
        origin: Arc<Origin>,
        reclaim_after: Duration,
        ctx: &ReaderContext,
    ) -> Self {
        Self {
            group,
            origin,
            lag: None,
            held: BTreeSet::new(),
            acks: Vec::new(),
            has_joined: false,
            own_after: Some(Id::default()),
            claim_from: Some(Id::default()),
            last_read: None,
            last_gap: None,
            chores_at: Instant::now(),
            reclaim_after,
            ctx: ctx.clone(),
        }
    }

    /// Creates the stream and the group, unless they exist.
    pub fn join(&mut self) -> RedisResult<()> {
        let info = self.group.info()?;
        if info.as_ref().is_none_or(|info| info.group.is_none()) {
            // A stream that still reaches back to the group's place can be read again.
            if let Some(place) = self.last_read.take()
                && info.as_ref().is_none_or(|info| info.has_passed(place))
            {
                self.ctx.report_loss(format_args!(
                    "stream `{}` or its group `{}` has vanished from {}, with any entries that \
                     were not yet acked; check who deletes it, `maxmemory-policy`, and that the \
                     server keeps its data",
                    self.group.stream, self.group.name, self.group.server
                ));
                self.held.clear();
            }
            self.group.create(info.map(|info| info.place_for_new_group()).unwrap_or_default())?;
        }
        self.last_read.get_or_insert_default();
        self.has_joined = true;
        Ok(())
    }

    /// Must follow any error.
    pub fn hang_up(&mut self) {
        self.group.server.hang_up();
        (self.has_joined, self.own_after) = (false, Some(Id::default()));
    }

    /// Does what is due, whether or not entries are wanted.
    pub fn tend(&mut self) -> RedisResult<()> {
        if !self.has_joined {
            self.join()?;
        }
        self.send_acks()?;
        if self.chores_at.elapsed() >= self.reclaim_after / CHORES_PER_RECLAIM {
            self.set_idle(Duration::ZERO)?;
            self.claim_from.get_or_insert_default();
            self.chores_at = Instant::now();
        }
        Ok(())
    }

    /// With nothing to read or to look through, it waits for a moment.
    pub fn fetch(&mut self) -> RedisResult<Vec<RawEntry>> {
        let mut entries = Vec::new();
        if let Some(after) = self.own_after {
            entries = self.group.read_own(after)?;
            self.own_after = entries.last().map(|last| last.id);
            self.take_up(&mut entries);
        } else if let Some(from) = self.claim_from {
            (entries, self.claim_from) = self.group.claim_idle(self.reclaim_after, from)?;
            self.take_up(&mut entries);
            self.ctx.counter("reclaimed").add(entries.len() as u64);
        }
        if entries.is_empty() && self.own_after.is_none() {
            entries = self.read_new()?;
        }
        self.held.extend(entries.iter().map(|entry| entry.id));
        Ok(entries)
    }

    /// Offers what it still holds to the other consumers at once.
    pub fn leave(&mut self) -> RedisResult<()> {
        self.send_acks()?;
        if self.held.is_empty() { Ok(()) } else { self.set_idle(self.reclaim_after) }
    }

    pub fn has_unsent_acks(&self) -> bool {
        !self.acks.is_empty()
    }

    /// Of entries that were pending, keeps those that are to be emitted.
    fn take_up(&mut self, entries: &mut Vec<RawEntry>) {
        // Its own history leaves a deleted entry pending, where a claim does not.
        let is_history = self.own_after.is_some();
        let deleted = entries.extract_if(.., |entry| entry.fields.is_empty()).map(|entry| entry.id);
        let deleted = Vec::from_iter(deleted.filter(|id| !is_history || !self.held.contains(id)));
        self.report_deleted(&deleted);
        self.acks.extend(deleted);
        entries.retain(|entry| !self.held.contains(&entry.id));
    }

    fn read_new(&mut self) -> RedisResult<Vec<RawEntry>> {
        let (info, entries) = self.group.read_new()?;
        self.note(&info);
        self.last_read = entries.last().map(|entry| entry.id).or(self.last_read);
        if !entries.is_empty() {
            return Ok(entries);
        }
        // Redis 7.0 leaves the count too low after a gap or a restart, which would look like a gap
        // later. And no read passes a gap at the stream's end.
        if info.group.is_some_and(|group| group.place.read != Some(info.added)) && info.added > 0 {
            self.group.recount(info.last, info.added)?;
        }
        if self.claim_from.is_none() {
            self.group.wait_for_entry(info.last)?;
        }
        Ok(entries)
    }

    fn send_acks(&mut self) -> RedisResult<()> {
        self.acks.append(&mut self.origin.settled.lock());
        self.group.ack(&self.acks)?;
        self.acks.drain(..).for_each(|id| _ = self.held.remove(&id));
        Ok(())
    }

    /// Leaves out entries that have been trimmed, since their tuples may yet be acked.
    fn set_idle(&mut self, idle: Duration) -> RedisResult<()> {
        let Some(info) = self.group.info()? else { return Ok(()) };
        self.note(&info);
        let present = Vec::from_iter(self.held.iter().copied().filter(|&id| !info.has_passed(id)));
        let mut deleted = Vec::new();
        for id in self.group.set_idle(&present, idle)? {
            // Otherwise another consumer took it during an outage, and has acked it.
            if !self.group.has_entry(id).unwrap_or(false) {
                deleted.push(id);
            }
            self.held.remove(&id);
        }
        self.report_deleted(&deleted);
        Ok(())
    }

    /// Looks for a gap, and measures the lag.
    fn note(&mut self, info: &StreamInfo) {
        let Some(group) = &info.group else { return };
        let after = group.place.last_read;
        (self.lag, self.last_read) = (group.lag, Some(after));
        if info.has_gap_after(group.place) && self.last_gap.replace(after) != Some(after) {
            self.ctx.report_loss(self.group.describe_gap(after));
        }
    }

    fn report_deleted(&mut self, ids: &[Id]) {
        let Some((first, others)) = ids.split_first() else { return };
        let others = match others.len() {
            0 => String::new(),
            count => format!(", as were {count} more"),
        };
        self.ctx.counter("deleted").add(ids.len() as u64);
        self.ctx.report_loss(format_args!(
            "entry {first} of stream `{}` was deleted or trimmed before it was acked{others}; \
             {TRIM_REMEDY}",
            self.group.stream
        ));
    }
}
