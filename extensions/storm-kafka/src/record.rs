use storm_macros::tuple;

/// A record that was read from Kafka.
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
    pub key: Option<Vec<u8>>,
    /// Its value. A tombstone has none.
    pub value: Option<Vec<u8>>,
    /// Its headers, in order, if the spout was made [`with_headers`](crate::KafkaSpout::with_headers).
    pub headers: Option<Vec<Header>>,
}

/// A record to be written to Kafka.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewRecord {
    /// Milliseconds since 1970. With none, it is the time of sending.
    pub timestamp: Option<i64>,
    /// Records with one key go to one partition.
    pub key: Option<Vec<u8>>,
    /// With none, the record is a tombstone.
    pub value: Option<Vec<u8>>,
    /// Its headers, in order.
    pub headers: Vec<Header>,
}

/// One header of a record.
#[tuple]
#[derive(PartialEq, Eq)]
pub struct Header {
    /// Its name, which other headers may share.
    pub name: String,
    /// Its value.
    pub value: Option<Vec<u8>>,
}

impl Header {
    /// A header that has a value.
    pub fn new(name: impl Into<String>, value: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), value: Some(value.into()) }
    }
}
