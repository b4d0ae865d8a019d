use std::sync::Arc;
use std::time::Duration;

use redis::Cmd;
use storm_core::{Fault, Tuple};
use storm_local::Sink;

use crate::writer::{Command, RedisWriter};

/// A pipeline is sent at this size too, so that large tuples do not pile up.
const MAX_BYTES: usize = 1 << 20;

/// Sends one command for each tuple, in pipelines, and acks the tuple when Redis has accepted it.
///
/// A command that Redis refuses fails its tuple [permanently](Fault::permanent). While Redis itself
/// is at fault, as when it is unreachable or full, the sink holds its tuples and keeps trying.
///
/// It is at least once, also in a stateful topology: there a restart sends again all that came after
/// the last checkpoint. So write a total with `SET`, and not its parts with `INCRBY`.
///
/// ```
/// # use storm_redis::{RedisSink, cmd};
/// let sink = RedisSink::new("redis://localhost", |user: &String| {
///     Ok(cmd("SADD").arg("users").arg(user).take())
/// });
/// ```
#[derive(Clone)]
#[must_use]
pub struct RedisSink<T: Tuple> {
    sink: Sink<RedisWriter<T>>,
}

impl<T: Tuple> RedisSink<T> {
    /// Sends what `command` makes of each tuple. It may be sent twice, so it should be idempotent.
    pub fn new(
        url: impl Into<String>,
        command: impl Fn(&T) -> Result<Cmd, Fault> + Send + Sync + 'static,
    ) -> Self {
        Self::with(url.into(), Command::Custom(Arc::new(command)))
    }

    /// Adds each tuple to a stream, in the form that [`StreamSpout`](crate::StreamSpout) reads.
    pub fn stream(url: impl Into<String>, stream: impl Into<String>) -> Self {
        Self::with(url.into(), Command::AddTo(stream.into()))
    }

    /// Sends a pipeline when it has this many commands (1,000), or before it is this old (10 ms).
    pub fn batch(self, max_size: usize, max_age: Duration) -> Self {
        Self { sink: self.sink.batch(max_size, max_age) }
    }

    fn with(url: String, command: Command<T>) -> Self {
        let sink = Sink::new(RedisWriter::new(url, command)).max_bytes(MAX_BYTES);
        Self { sink }.batch(1_000, Duration::from_millis(10))
    }
}

storm_local::forward_to_sink!(RedisSink<T>);
