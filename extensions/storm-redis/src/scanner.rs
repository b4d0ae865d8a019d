//! Reads a stream for a stateful topology: in order, from a place that the checkpoint keeps.
//!
//! A group hands each entry out once, so it cannot go back, and an old process that woke would take
//! entries from the new one. So the group only gives the first place, and is moved along after each
//! checkpoint, for those who watch its lag or trim behind it.

use redis::RedisResult;
use storm_local::reader::ReaderContext;

use crate::entry::RawEntry;
use crate::group::Group;
use crate::id::Id;
use crate::place::Place;
use crate::stream_info::{GroupInfo, StreamInfo};

pub struct Scanner {
    pub group: Group,
    pub lag: Option<u64>,
    /// Where the next read begins.
    pub place: Place,
    /// The last entry that there was at the start.
    backlog_end: Id,
    /// Where the group is made again, if it vanishes.
    committed: Id,
    has_joined: bool,
    /// The group has entries that a run without state did not ack.
    has_pending: bool,
    /// Whether the spout has been given a place, so that the group is brought up to date.
    has_given_place: bool,
    ctx: ReaderContext,
}

impl Scanner {
    pub fn new(group: Group, ctx: &ReaderContext) -> Self {
        let (place, backlog_end, committed) = Default::default();
        Self {
            group,
            lag: None,
            place,
            backlog_end,
            committed,
            has_joined: false,
            has_pending: false,
            has_given_place: false,
            ctx: ctx.clone(),
        }
    }

    /// Finds the group's place, which is before its first entry that is not acked.
    pub fn start(&mut self) -> RedisResult<()> {
        let info = self.join()?;
        let pending = self.group.pending(info.last)?.first().copied();
        self.place = info.group.as_ref().map(|group| group.place).unwrap_or_default();
        let is_intact = match pending {
            Some(id) => {
                self.place = Place { last_read: id.predecessor(), read: None };
                !info.has_passed(id)
            }
            None => !info.has_gap_after(self.place),
        };
        if is_intact {
            self.place.read = info.count_before_next(self.place);
        }
        (self.backlog_end, self.committed) = (info.last, self.place.last_read);
        self.has_pending = pending.is_some();
        Ok(())
    }

    /// Must follow any error.
    pub fn hang_up(&mut self) {
        self.group.server.hang_up();
        self.has_joined = false;
    }

    pub fn has_backlog(&self) -> bool {
        self.place.last_read < self.backlog_end
    }

    /// The next entries, and the place before them. There are none if only the place has moved.
    /// With nothing new it waits for a moment, and returns `None`.
    pub fn fetch(&mut self) -> RedisResult<Option<(Place, Vec<RawEntry>)>> {
        if !self.has_joined {
            self.join()?;
        }
        let (mut start, after) = (self.place, self.place.last_read);
        let (info, entries) = self.group.read_after(after)?;
        self.lag = info.group.as_ref().and_then(|GroupInfo { lag, .. }| *lag);
        if info.is_replaced_since(start) {
            start.read = None;
            self.ctx.report_loss(format_args!(
                "stream `{}` on {} has lost entries or was made anew, so any that followed {after} \
                 are lost, and none up to that id is read again; check who deletes it, \
                 `maxmemory-policy`, and that the server keeps its data",
                self.group.stream, self.group.server
            ));
        } else if info.has_gap_after(start) {
            self.ctx.report_loss(self.group.describe_gap(after));
        }
        start = match entries.first() {
            // Past any gap, so that it is reported once.
            Some(first) => {
                Place { last_read: first.id.predecessor(), read: info.count_before_next(start) }
            }
            None => Place { last_read: after.max(info.last), read: Some(info.added) },
        };
        let end = start.after(entries.iter().map(|entry| entry.id));
        if end == self.place && self.has_given_place {
            return self.group.wait_for_entry(after).map(|()| None);
        }
        (self.place, self.has_given_place) = (end, true);
        Ok(Some((start, entries)))
    }

    pub fn commit(&mut self, place: Place) -> RedisResult<()> {
        if !self.has_joined {
            self.join()?;
        }
        while self.has_pending {
            let covered = self.group.pending(place.last_read)?;
            if covered.is_empty() {
                self.has_pending = place.last_read < self.backlog_end;
                break;
            }
            self.group.ack(&covered)?;
        }
        self.committed = place.last_read;
        self.group.set_place(place)
    }

    /// Creates the stream and the group, unless they exist.
    fn join(&mut self) -> RedisResult<StreamInfo> {
        loop {
            match self.group.info()? {
                Some(info) if info.group.is_some() => {
                    self.has_joined = true;
                    return Ok(info);
                }
                info => {
                    let first = info.map(|info| info.place_for_new_group()).unwrap_or_default();
                    self.group.create(first.max(self.committed))?;
                }
            }
        }
    }
}
