//! One consumer's commands to its group.
//!
//! A server at `maxmemory` refuses `XGROUP CREATE` and every command in a `MULTI`. So an existing
//! group is read without either, and its stream can still be drained.

use std::collections::BTreeSet;
use std::time::Duration;

use redis::{Cmd, FromRedisValue, RedisResult, Value, cmd, pipe};

use crate::entry::{RawEntry, items};
use crate::id::Id;
use crate::server::Server;
use crate::stream_info::StreamInfo;

/// Ids for each command, so that none holds the server for long.
const IDS: usize = 2_000;

pub struct Group {
    pub server: Server,
    pub stream: String,
    pub name: String,
    pub consumer: String,
}

impl Group {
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

    /// Reads entries that the group has not seen. A read passes over a gap without a word, so this
    /// also gives the state just before it. Redis runs the two together, as they come in one packet.
    pub fn read_new(&mut self, count: usize) -> RedisResult<(StreamInfo, Vec<RawEntry>)> {
        let (mut commands, mut replies) = (self.info_command().get_packed_command(), Vec::new());
        self.read_command(count).arg(">").write_packed_command(&mut commands);
        self.server.pipeline(&commands, 2, &mut replies)?;
        let entries = parse_read(replies.remove(1).extract_error()?)?;
        Ok((StreamInfo::parse(replies.remove(0), &self.name)?, entries))
    }

    /// Waits for an entry after this id, but does not take it.
    pub fn wait_for_entry(&mut self, after: Id, patience: Duration) -> RedisResult<()> {
        let mut wait = cmd("XREAD");
        wait.arg("COUNT").arg(1).arg("BLOCK").arg(millis(patience));
        self.server.call(wait.arg("STREAMS").arg(&self.stream).arg(after)).map(drop)
    }

    /// Reads this consumer's unacked entries after an id.
    pub fn read_own(&mut self, after: Id, count: usize) -> RedisResult<Vec<RawEntry>> {
        parse_read(self.server.call(self.read_command(count).arg(after))?)
    }

    /// Takes over entries that have been idle for so long. Also returns where to go on from, if
    /// there are more to look at.
    pub fn claim_idle(
        &mut self,
        idle: Duration,
        from: Id,
        count: usize,
    ) -> RedisResult<(Vec<RawEntry>, Option<Id>)> {
        // A claim looks at only ten entries for each that it may take.
        let mut search = self.command("XPENDING");
        search.arg("IDLE").arg(millis(idle)).arg(from).arg("+").arg(1);
        let Some(from) = items(self.server.call(&search)?).flat_map(items).next() else {
            return Ok((Vec::new(), None));
        };
        let (mut claim, from) = (self.command("XAUTOCLAIM"), Id::from_redis_value(from)?);
        claim.arg(&self.consumer).arg(millis(idle)).arg(from).arg("COUNT").arg(count);
        let (next, entries, deleted): (Id, Value, Vec<Id>) =
            FromRedisValue::from_redis_value(self.server.call(&claim)?)?;
        let mut entries = parse_all(entries)?;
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

    fn info_command(&self) -> Cmd {
        cmd("XINFO").arg("STREAM").arg(&self.stream).arg("FULL").arg("COUNT").arg(1).take()
    }

    fn read_command(&self, count: usize) -> Cmd {
        let mut read = cmd("XREADGROUP");
        read.arg("GROUP").arg(&self.name).arg(&self.consumer).arg("COUNT").arg(count);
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
