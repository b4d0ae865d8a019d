//! One consumer's commands to its group.

use std::time::Duration;

use redis::{Cmd, FromRedisValue, RedisResult, Value, cmd};

use crate::entry::{RawEntry, items};
use crate::server::Server;

/// Entries for each read. The spout holds at most two reads that it has not emitted.
const COUNT: usize = 500;
/// Ids for each command, so that none holds the server for long.
const IDS: usize = 2_000;

pub struct Group {
    pub server: Server,
    pub stream: String,
    pub name: String,
    pub consumer: String,
}

impl Group {
    /// Creates the stream and the group, unless they exist.
    pub fn join(&mut self) -> RedisResult<()> {
        let mut create = cmd("XGROUP");
        create.arg("CREATE").arg(&self.stream).arg(&self.name).arg(0).arg("MKSTREAM");
        match self.server.call(&create) {
            Err(error) if error.code() != Some("BUSYGROUP") => Err(error),
            _ => Ok(()),
        }
    }

    /// Reads entries that the group has not seen, waiting for up to `patience`.
    pub fn read_new(&mut self, patience: Duration) -> RedisResult<Vec<RawEntry>> {
        self.read(">", patience)
    }

    /// Reads this consumer's unacked entries after an id.
    pub fn read_own(&mut self, after: &str) -> RedisResult<Vec<RawEntry>> {
        // Redis never blocks for these.
        self.read(after, Duration::ZERO)
    }

    /// Takes over entries that have been idle for so long. Also returns where to go on from, if
    /// there are more to look at.
    pub fn claim_idle(
        &mut self,
        idle: Duration,
        from: &str,
    ) -> RedisResult<(Vec<RawEntry>, Option<String>)> {
        let mut claim = self.command("XAUTOCLAIM");
        claim.arg(&self.consumer).arg(millis(idle)).arg(from).arg("COUNT").arg(COUNT);
        let mut reply = items(self.server.call(&claim)?);
        let mut part = || reply.next().unwrap_or_default();
        let (next, mut entries) = (String::from_redis_value(part())?, parse_all(part())?);
        let deleted = Vec::<String>::from_redis_value(part())?;
        entries.extend(deleted.into_iter().map(|id| RawEntry { id, fields: Vec::new() }));
        Ok((entries, Some(next).filter(|next| next != "0-0")))
    }

    pub fn ack(&mut self, ids: &[String]) -> RedisResult<()> {
        for ids in ids.chunks(IDS) {
            self.server.call(self.command("XACK").arg(ids))?;
        }
        Ok(())
    }

    /// Sets how long these entries seem to have been idle.
    pub fn set_idle(&mut self, ids: &[&String], idle: Duration) -> RedisResult<()> {
        for ids in ids.chunks(IDS) {
            let mut claim = self.command("XCLAIM");
            claim.arg(&self.consumer).arg(0).arg(ids).arg("IDLE").arg(millis(idle)).arg("JUSTID");
            self.server.call(&claim)?;
        }
        Ok(())
    }

    fn read(&mut self, after: &str, patience: Duration) -> RedisResult<Vec<RawEntry>> {
        let mut read = cmd("XREADGROUP");
        read.arg("GROUP").arg(&self.name).arg(&self.consumer).arg("COUNT").arg(COUNT);
        read.arg("BLOCK").arg(millis(patience).max(1)).arg("STREAMS").arg(&self.stream).arg(after);
        let stream = items(self.server.call(&read)?).next().unwrap_or_default();
        parse_all(items(stream).nth(1).unwrap_or_default())
    }

    fn command(&self, name: &str) -> Cmd {
        cmd(name).arg(&self.stream).arg(&self.name).take()
    }
}

fn parse_all(entries: Value) -> RedisResult<Vec<RawEntry>> {
    items(entries).map(RawEntry::parse).collect()
}

fn millis(time: Duration) -> i64 {
    time.as_millis().try_into().unwrap_or(i64::MAX)
}
