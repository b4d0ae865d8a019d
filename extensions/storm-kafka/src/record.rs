use std::fmt;

use storm_core::{Fault, Tuple};
use storm_macros::tuple;

use crate::json;

/// A record that was read from Kafka. Its bytes may hold secrets, so `Debug` leaves them out.
#[tuple]
#[derive(Default, PartialEq, Eq)]
pub struct Record {
    /// Its topic.
    pub topic: String,
    /// Its partition.
    pub partition: i32,
    /// Its place in the partition.
    pub offset: i64,
    /// Milliseconds since 1970, by the producer's clock or the broker's.
    pub timestamp: Option<i64>,
    /// Its key.
    #[redact]
    pub key: Option<Vec<u8>>,
    /// Its value. A tombstone has none.
    #[redact]
    pub value: Option<Vec<u8>>,
    /// Its headers, in order, if the spout was made [`with_headers`](crate::KafkaSpout::with_headers).
    pub headers: Option<Vec<Header>>,
}

impl Record {
    /// Its value, read as [`KafkaSpout::json`](crate::KafkaSpout::json) does. A tombstone gives
    /// `None`.
    ///
    /// # Errors
    /// If the value is not a `T`. The error names the field and the cause, and no redacted value.
    #[inline]
    pub fn json<T: Tuple>(&self) -> Result<Option<T>, Fault> {
        self.value.as_deref().map_or(Ok(None), json::decode)
    }

    /// Its key, if it has one, read in the same way.
    ///
    /// # Errors
    /// If the key is not a `T`.
    pub fn json_key<T: Tuple>(&self) -> Result<Option<T>, Fault> {
        let decoded = self.key.as_deref().map_or(Ok(None), json::decode);
        decoded.map_err(|fault| Fault::new(format_args!("as for its key, {fault}")))
    }
}

/// A record to be written to Kafka. `Debug` leaves out its bytes.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct NewRecord {
    /// Milliseconds since 1970. With none, or 0, it is the time of sending.
    pub timestamp: Option<i64>,
    /// Records with one key go to one partition.
    pub key: Option<Vec<u8>>,
    /// With none, the record is a tombstone.
    pub value: Option<Vec<u8>>,
    /// Its headers, in order.
    pub headers: Vec<Header>,
}

impl fmt::Debug for NewRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut record = f.debug_struct("NewRecord");
        record.field("timestamp", &self.timestamp).field("headers", &self.headers);
        record.finish_non_exhaustive()
    }
}

/// One header of a record.
#[tuple]
#[derive(PartialEq, Eq)]
pub struct Header {
    /// Its name, which other headers may share.
    pub name: String,
    /// Its value.
    #[redact]
    pub value: Option<Vec<u8>>,
}

impl Header {
    /// A header that has a value.
    pub fn new(name: impl Into<String>, value: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), value: Some(value.into()) }
    }
}
