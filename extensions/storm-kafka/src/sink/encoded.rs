//! A record in a batch. Its value begins its bytes there, and its key ends them.

use rdkafka::message;
use rdkafka::producer::BaseRecord;
use storm_macros::tuple;

use crate::{Header, NewRecord};

/// What Kafka's format adds to a record that travels alone, at most.
const OVERHEAD: usize = 100;
/// Each header has two lengths too, of up to 5 bytes.
const HEADER_OVERHEAD: usize = 10;

#[tuple]
#[derive(Default)]
pub struct Encoded {
    pub value_length: Option<usize>,
    pub key_length: Option<usize>,
    pub timestamp: Option<i64>,
    pub headers: Vec<Header>,
}

impl Encoded {
    pub fn new(record: NewRecord, bytes: &mut Vec<u8>) -> Self {
        let NewRecord { timestamp, key, value, headers } = record;
        let value_length = value.map(|value| append(&value, bytes));
        Self { value_length, key_length: key.map(|key| append(&key, bytes)), timestamp, headers }
    }

    pub fn with_key(self, key: &[u8], bytes: &mut Vec<u8>) -> Self {
        Self { key_length: Some(append(key, bytes)), ..self }
    }

    /// The bytes of its key, value and headers.
    pub fn content_size(&self) -> usize {
        let of_header = |it: &Header| it.name.len() + it.value.as_ref().map_or(0, Vec::len);
        let headers: usize = self.headers.iter().map(of_header).sum();
        self.key_length.unwrap_or(0) + self.value_length.unwrap_or(0) + headers
    }

    /// What counts against Kafka's limits.
    pub fn size(&self) -> usize {
        self.content_size() + HEADER_OVERHEAD * self.headers.len() + OVERHEAD
    }

    /// `index` comes back with the report of its delivery.
    #[inline]
    pub fn to_send<'a>(
        &self,
        topic: &'a str,
        bytes: &'a [u8],
        index: usize,
    ) -> BaseRecord<'a, [u8], [u8], usize> {
        let mut record = BaseRecord::with_opaque_to(topic, index);
        record.payload = self.value_length.map(|length| &bytes[..length]);
        record.key = self.key_length.map(|length| &bytes[bytes.len() - length..]);
        record.timestamp = self.timestamp;
        for header in &self.headers {
            let header = message::Header { key: &header.name, value: header.value.as_deref() };
            record.headers = Some(record.headers.unwrap_or_default().insert(header));
        }
        record
    }
}

fn append(part: &[u8], bytes: &mut Vec<u8>) -> usize {
    bytes.extend_from_slice(part);
    part.len()
}
