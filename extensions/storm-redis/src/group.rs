//! One consumer's commands to its group.
//!
//! A server at `maxmemory` refuses `XGROUP CREATE` and every command in a `MULTI`. So an existing
//! group is read without either, and its stream can still be drained.

use std::collections::BTreeSet;
use std::time::Duration;

use redis::{Cmd, FromRedisValue, RedisResult, Value, cmd, pipe};

use crate::entry::{RawEntry, items};
use crate::id::Id;
use crate::place::Place;
use crate::server::Server;
use crate::stream_info::StreamInfo;

/// Ids for each command, so that none holds the server for long.
const IDS: usize = 2_000;
/// The longest that an ack, or the end of the task, waits for a read.
const POLL_PERIOD: Duration = Duration::from_millis(100);
/// Redis bounds a read only in entries, so their number follows their size.
const BYTES_PER_READ: usize = 256 << 10;
const MOST_PER_READ: usize = 500;
pub const TRIM_REMEDY: &str = "trim the stream less closely";

pub struct Group {
    pub server: Server,
    pub stream: String,
    pub name: String,
    consumer: String,
    per_read: usize,
}

impl Group {
    pub fn new(server: Server, stream: String, name: String, consumer: String) -> Self {
        Self { server, stream, name, consumer, per_read: 1 }
    }

    pub fn describe_gap(&self, after: Id) -> String {
        format!(
            "the entries of stream `{}` that followed {after} were trimmed before group `{}` had \
             read them; {TRIM_REMEDY}",
            self.stream, self.name
        )
    }

    /// `None` if there is no such stream.
    pub fn info(&mut self) -> RedisResult<Option<StreamInfo>> {
        match self.server.call(&self.info_command()) {
            Err(error) if error.detail() == Some("no such key") => Ok(None),
            reply => StreamInfo::parse(reply?, &self.name).map(Some),
        }
    }

    /// Creates the group, with its place at `after`, and the stream if need be.
    pub fn create(&mut self, after: Id) -> RedisResult<()> {
        let mut create = cmd("XGROUP");
        create.arg("CREATE").arg(&self.stream).arg(&self.name).arg(after).arg("MKSTREAM");
        match self.server.call(&create) {
            Err(error) if error.code() != Some("BUSYGROUP") => Err(error),
            _ => Ok(()),
        }
    }

    /// Tells Redis that the group has read all of so many entries, unless one has come after `last`.
    /// A refusal is no error, as reading goes on without this.
    pub fn recount(&mut self, last: Id, count: u64) -> RedisResult<()> {
        let (mut look, mut set, mut replies) = (pipe(), pipe(), Vec::new());
        look.cmd("WATCH").arg(&self.stream);
        look.cmd("XREAD").arg("COUNT").arg(1).arg("STREAMS").arg(&self.stream).arg(last);
        self.server.pipeline(&look.get_packed_pipeline(), look.len(), &mut replies)?;
        if replies == [Value::Okay, Value::Nil] {
            set.cmd("MULTI").cmd("XGROUP").arg("SETID").arg(&self.stream).arg(&self.name);
            set.arg(last).arg("ENTRIESREAD").arg(count).cmd("EXEC");
        }
        set.cmd("UNWATCH");
        self.server.pipeline(&set.get_packed_pipeline(), set.len(), &mut replies)
    }

    /// Moves the group, as if it had read up to there.
    pub fn set_place(&mut self, Place { last_read, read }: Place) -> RedisResult<()> {
        let mut set = cmd("XGROUP");
        set.arg("SETID").arg(&self.stream).arg(&self.name).arg(last_read);
        self.server.call(set.arg(read.map(|count| ("ENTRIESREAD", count)))).map(drop)
    }

    /// Reads entries that the group has not seen, and gives the state just before.
    pub fn read_new(&mut self) -> RedisResult<(StreamInfo, Vec<RawEntry>)> {
        self.read_with_info(self.read_command().arg(">"))
    }

    /// The same for the entries after an id, which the group does not hear of.
    pub fn read_after(&mut self, id: Id) -> RedisResult<(StreamInfo, Vec<RawEntry>)> {
        let mut read = cmd("XREAD");
        self.read_with_info(
            read.arg("COUNT").arg(self.per_read).arg("STREAMS").arg(&self.stream).arg(id),
        )
    }

    /// Waits a moment for an entry after this id, but does not take it.
    pub fn wait_for_entry(&mut self, after: Id) -> RedisResult<()> {
        let mut wait = cmd("XREAD");
        wait.arg("COUNT").arg(1).arg("BLOCK").arg(millis(POLL_PERIOD));
        self.server.call(wait.arg("STREAMS").arg(&self.stream).arg(after)).map(drop)
    }

    /// Reads this consumer's unacked entries after an id.
    pub fn read_own(&mut self, after: Id) -> RedisResult<Vec<RawEntry>> {
        let entries = parse_read(self.server.call(self.read_command().arg(after))?)?;
        self.resize_reads(&entries);
        Ok(entries)
    }

    /// The first of the unacked entries of all consumers, as far as `last`.
    pub fn pending(&mut self, last: Id) -> RedisResult<Vec<Id>> {
        let rows = items(self.server.call(self.command("XPENDING").arg("-").arg(last).arg(IDS))?);
        rows.flat_map(|row| items(row).next()).map(|id| Ok(Id::from_redis_value(id)?)).collect()
    }

    /// Takes over entries that have been idle for so long. Also returns where to go on from, if
    /// there are more to look at.
    pub fn claim_idle(
        &mut self,
        idle: Duration,
        from: Id,
    ) -> RedisResult<(Vec<RawEntry>, Option<Id>)> {
        // A claim looks at only ten entries for each that it may take.
        let mut search = self.command("XPENDING");
        search.arg("IDLE").arg(millis(idle)).arg(from).arg("+").arg(1);
        let Some(from) = items(self.server.call(&search)?).flat_map(items).next() else {
            return Ok((Vec::new(), None));
        };
        let (mut claim, from) = (self.command("XAUTOCLAIM"), Id::from_redis_value(from)?);
        claim.arg(&self.consumer).arg(millis(idle)).arg(from).arg("COUNT").arg(self.per_read);
        let (next, entries, deleted): (Id, Value, Vec<Id>) =
            FromRedisValue::from_redis_value(self.server.call(&claim)?)?;
        let mut entries = parse_all(entries)?;
        self.resize_reads(&entries);
        entries.extend(deleted.into_iter().map(|id| RawEntry { id, fields: Vec::new() }));
        Ok((entries, Some(next).filter(|&next| next != Id::default())))
    }

    pub fn ack(&mut self, ids: &[Id]) -> RedisResult<()> {
        for ids in ids.chunks(IDS) {
            self.server.call(self.command("XACK").arg(ids))?;
        }
        Ok(())
    }

    /// Sets how long these entries seem to have been idle. Returns those that are no longer pending,
    /// which Redis brings about for any that has been deleted.
    pub fn set_idle(&mut self, ids: &[Id], idle: Duration) -> RedisResult<Vec<Id>> {
        let mut missing = Vec::new();
        for ids in ids.chunks(IDS) {
            let mut claim = self.command("XCLAIM");
            claim.arg(&self.consumer).arg(0).arg(ids).arg("IDLE").arg(millis(idle)).arg("JUSTID");
            let claimed = BTreeSet::<Id>::from_redis_value(self.server.call(&claim)?)?;
            missing.extend(ids.iter().filter(|id| !claimed.contains(id)));
        }
        Ok(missing)
    }

    pub fn has_entry(&mut self, id: Id) -> RedisResult<bool> {
        Ok(items(self.server.call(cmd("XRANGE").arg(&self.stream).arg(id).arg(id))?).len() > 0)
    }

    /// A read passes over a gap without a word, which the state just before it shows. Redis runs
    /// the two together, as they come in one packet.
    fn read_with_info(&mut self, read: &Cmd) -> RedisResult<(StreamInfo, Vec<RawEntry>)> {
        let (mut commands, mut replies) = (self.info_command().get_packed_command(), Vec::new());
        read.write_packed_command(&mut commands);
        self.server.pipeline(&commands, 2, &mut replies)?;
        let entries = parse_read(replies.remove(1).extract_error()?)?;
        self.resize_reads(&entries);
        Ok((StreamInfo::parse(replies.remove(0), &self.name)?, entries))
    }

    fn resize_reads(&mut self, entries: &[RawEntry]) {
        let present = entries.iter().filter(|entry| !entry.fields.is_empty());
        let (count, bytes) = (present.clone().count(), present.map(RawEntry::bytes).sum());
        if let Some(fitting) = (count * BYTES_PER_READ).checked_div(bytes) {
            self.per_read = fitting.min(2 * count).clamp(1, MOST_PER_READ);
        }
    }

    fn info_command(&self) -> Cmd {
        cmd("XINFO").arg("STREAM").arg(&self.stream).arg("FULL").arg("COUNT").arg(1).take()
    }

    fn read_command(&self) -> Cmd {
        let mut read = cmd("XREADGROUP");
        read.arg("GROUP").arg(&self.name).arg(&self.consumer).arg("COUNT").arg(self.per_read);
        read.arg("STREAMS").arg(&self.stream).take()
    }

    fn command(&self, name: &str) -> Cmd {
        cmd(name).arg(&self.stream).arg(&self.name).take()
    }
}

fn parse_read(streams: Value) -> RedisResult<Vec<RawEntry>> {
    let stream = items(streams).next().unwrap_or_default();
    parse_all(items(stream).nth(1).unwrap_or_default())
}

fn parse_all(entries: Value) -> RedisResult<Vec<RawEntry>> {
    items(entries).map(RawEntry::parse).collect()
}

fn millis(time: Duration) -> i64 {
    time.as_millis().try_into().unwrap_or(i64::MAX)
}
