//! What `XINFO STREAM .. FULL` says of a stream and one of its groups, and what follows from that.

use std::collections::HashMap;

use redis::{FromRedisValue, RedisResult, Value};

use crate::id::Id;
use crate::place::Place;

pub struct StreamInfo {
    /// Of the entries that it still has. If it has none, this is `0-0`.
    first: Id,
    /// Of the latest that was added.
    pub last: Id,
    /// The highest that `XDEL` has removed. Trimming leaves this alone.
    last_deleted: Id,
    pub added: u64,
    /// How many have been trimmed or deleted.
    removed: u64,
    pub group: Option<GroupInfo>,
}

pub struct GroupInfo {
    pub place: Place,
    pub lag: Option<u64>,
}

struct Properties(HashMap<String, Value>);

impl Properties {
    fn take<T: FromRedisValue>(&mut self, name: &str) -> RedisResult<T> {
        let value = T::from_redis_value(self.0.remove(name).unwrap_or_default());
        let words = "its `XINFO` lacks a property, so it is older than Redis 7";
        value.map_err(|_| (redis::ErrorKind::Parse, words, name.to_owned()).into())
    }
}

impl StreamInfo {
    pub fn parse(reply: Value, group_name: &str) -> RedisResult<Self> {
        let mut stream = Properties(HashMap::from_redis_value(reply.extract_error()?)?);
        let mut group = None;
        for mut each in stream.take::<Vec<_>>("groups")?.into_iter().map(Properties) {
            if each.take::<Vec<u8>>("name")? == group_name.as_bytes() {
                let (last_read, read) =
                    (each.take("last-delivered-id")?, each.take("entries-read")?);
                group =
                    Some(GroupInfo { place: Place { last_read, read }, lag: each.take("lag")? });
            }
        }
        let (added, length): (u64, u64) = (stream.take("entries-added")?, stream.take("length")?);
        Ok(Self {
            first: if length > 0 { stream.take("recorded-first-entry-id")? } else { Id::default() },
            last: stream.take("last-generated-id")?,
            last_deleted: stream.take("max-deleted-entry-id")?,
            added,
            removed: added.saturating_sub(length),
            group,
        })
    }

    /// Whether the stream no longer reaches back to this id.
    pub fn has_passed(&self, id: Id) -> bool {
        id < self.first || self.first == Id::default()
    }

    /// A group that is made after entries have been trimmed has not missed them. Its place says so,
    /// and is still before every entry.
    pub fn place_for_new_group(&self) -> Id {
        if self.removed > 0 && self.has_passed(Id::LEAST) { Id::LEAST } else { Id::default() }
    }

    /// How many entries there have been before the first that follows `place`, if that can be told.
    pub fn count_before_next(&self, place: Place) -> Option<u64> {
        if self.last_deleted > place.last_read && !self.has_passed(self.last_deleted) {
            return None;
        }
        if self.has_passed(place.last_read) { Some(self.removed) } else { place.read }
    }

    /// Whether the stream has never had all that was read up to `place`, so that it is another.
    pub fn is_replaced_since(&self, Place { last_read, read }: Place) -> bool {
        match read {
            Some(read) => self.added < read || (self.has_passed(last_read) && self.removed < read),
            None => self.last < last_read && last_read != Id::LEAST,
        }
    }

    /// Whether entries that followed `place` have been trimmed.
    pub fn has_gap_after(&self, Place { last_read, read }: Place) -> bool {
        let has_begun = last_read != Id::default();
        // Someone deletes each entry once it has been read.
        let is_tidied = has_begun && self.last_deleted == last_read;
        if self.removed == 0 || last_read >= self.last || !self.has_passed(last_read) || is_tidied {
            return false;
        }
        // The stream begins after the group's place. Only counts tell if it begins right after, and
        // they cannot if an entry was deleted further on.
        let has_holes = !self.has_passed(self.last_deleted);
        match if has_begun { read } else { Some(0) } {
            Some(read) if !has_holes => self.removed > read,
            _ => last_read != Id::LEAST && self.last_deleted < last_read,
        }
    }
}
