use std::fmt;

use redis::{FromRedisValue, ParsingError, RedisWrite, ToRedisArgs, Value};
use serde::{Deserialize, Serialize};

/// An entry's id: its milliseconds and its sequence number. No entry has the default, `0-0`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Id(u64, u64);

impl Id {
    /// The least that an entry can have.
    pub const LEAST: Self = Self(0, 1);

    /// The greatest that is less than this entry's.
    pub fn predecessor(self) -> Self {
        self.1
            .checked_sub(1)
            .map_or_else(|| Self(self.0 - 1, u64::MAX), |count| Self(self.0, count))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.0, self.1)
    }
}

impl FromRedisValue for Id {
    fn from_redis_value(value: Value) -> Result<Self, ParsingError> {
        let text = String::from_redis_value(value)?;
        let parts = text.split_once('-');
        let id =
            parts.and_then(|(time, count)| Some(Self(time.parse().ok()?, count.parse().ok()?)));
        id.ok_or_else(|| format!("`{text}` is no entry's id").into())
    }
}

impl ToRedisArgs for Id {
    fn write_redis_args<W: ?Sized + RedisWrite>(&self, out: &mut W) {
        out.write_arg_fmt(self);
    }
}
