use std::time::Duration;

use storm_core::Tuple;
use storm_local::reader::ReaderSpout;

use crate::entry::Entry;
use crate::reader::{Settings, StreamReader};

/// Reads a Redis stream as a member of a consumer group, and acks each entry there once its tuple
/// has been processed.
///
/// The fields of an entry are those of `T`. An entry that does not decode, or whose tries are used
/// up, goes to the stream `dead_letters` as a [`DeadLetter`](storm_local::DeadLetter) of an
/// [`Entry`]. If that is not wired, it ends the run. Each task is a consumer.
///
/// In a stateful topology its first task reads the whole stream, from the checkpoint's place, and
/// moves the group along after each checkpoint.
///
/// ```
/// # use storm_redis::StreamSpout;
/// let spout = StreamSpout::<u64>::new("redis://localhost", "numbers", "summers").json_field("n");
/// ```
#[derive(Clone)]
#[must_use]
pub struct StreamSpout<T: Tuple> {
    spout: ReaderSpout<StreamReader<T>>,
}

impl<T: Tuple> StreamSpout<T> {
    /// Reads `stream` for `group`. Both are created if they are missing, and a new group starts at
    /// the first entry.
    pub fn new(
        url: impl Into<String>,
        stream: impl Into<String>,
        group: impl Into<String>,
    ) -> Self {
        let settings = Settings {
            url: url.into(),
            stream: stream.into(),
            group: group.into(),
            consumer: None,
            json_field: None,
            reclaim_after: Duration::from_secs(30),
        };
        Self { spout: ReaderSpout::new(settings) }
    }

    /// Reads each tuple from the JSON in one field of its entry.
    pub fn json_field(mut self, name: impl Into<String>) -> Self {
        self.spout.settings_mut().json_field = Some(name.into());
        self
    }

    /// The tasks' consumers are called `NAME-0`, `NAME-1` and so on (the component's name).
    pub fn consumer(mut self, name: impl Into<String>) -> Self {
        self.spout.settings_mut().consumer = Some(name.into());
        self
    }

    /// Takes over the entries of a consumer that has shown no life for this long (30 s).
    pub fn reclaim_after(mut self, time: Duration) -> Self {
        self.spout.settings_mut().reclaim_after = time;
        self
    }

    /// How many times an entry is tried before it is a dead letter (10).
    pub fn max_tries(self, tries: u32) -> Self {
        Self { spout: self.spout.max_tries(tries) }
    }

    /// The pause after an entry's first failure (10 ms), which doubles up to `longest` (10 s).
    pub fn back_off(self, first: Duration, longest: Duration) -> Self {
        Self { spout: self.spout.back_off(first, longest) }
    }
}

storm_local::forward_to_spout!(StreamSpout<T>, Entry);
