//! A dead letter as a record: the original, with headers that say where it was and what went wrong.

use storm_local::DeadLetter;

use crate::{Header, NewRecord, Record};

/// Bytes of key, value and headers. With the cause, this is within Kafka's default limit of 1 MB.
const LARGEST_COPY: usize = 950_000;
const LONGEST_CAUSE: usize = 4_096;

pub fn record(letter: DeadLetter<Record>) -> NewRecord {
    let DeadLetter { tuple: original, tries, component, mut cause } = letter;
    let Record { topic, partition, offset, key, value, headers, .. } = original;
    let headers = headers.unwrap_or_default();
    let length = |bytes: &Option<Vec<u8>>| bytes.as_ref().map_or(0, Vec::len);
    // Each header has two lengths too, of up to 5 bytes.
    let header_bytes = headers.iter().map(|header| header.name.len() + length(&header.value) + 10);
    let bytes = length(&key) + length(&value) + header_bytes.sum::<usize>();

    // A letter that Kafka refused would end the run, again at each restart.
    let mut record = if bytes <= LARGEST_COPY {
        NewRecord { timestamp: None, key, value, headers }
    } else {
        let headers = vec![Header::new("storm.omitted.bytes", bytes.to_string())];
        NewRecord { headers, ..NewRecord::default() }
    };
    cause.truncate(cause.floor_char_boundary(LONGEST_CAUSE));
    record.headers.extend([
        Header::new("storm.topic", topic),
        Header::new("storm.partition", partition.to_string()),
        Header::new("storm.offset", offset.to_string()),
        Header::new("storm.tries", tries.to_string()),
        Header::new("storm.cause", cause),
    ]);
    record.headers.extend(component.map(|bolt| Header::new("storm.bolt", bolt)));
    record
}
