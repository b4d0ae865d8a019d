//! A consumer, as the spout loop calls it.

use std::marker::PhantomData;
use std::time::Duration;

use redis::{RedisError, RedisResult};
use storm_core::{Fault, Tuple};
use storm_local::reader::{Partition, Polled, Reader, ReaderContext, Restart};

use crate::consumer::Consumer;
use crate::entry::{Entries, Origin};
use crate::group::Group;
use crate::refusal::{Blame, blame};
use crate::server::Server;

#[derive(Clone)]
pub struct Settings {
    pub url: String,
    pub stream: String,
    pub group: String,
    pub consumer: Option<String>,
    pub json_field: Option<String>,
    pub reclaim_after: Duration,
}

pub struct StreamReader<T> {
    consumer: Consumer,
    partition: Partition<()>,
    tuples: PhantomData<fn() -> T>,
}

impl<T> StreamReader<T> {
    /// An error is an outage, unless waiting cannot help.
    fn attempt<R>(
        &mut self,
        work: impl FnOnce(&mut Consumer) -> RedisResult<R>,
    ) -> Result<R, Fault> {
        work(&mut self.consumer).map_err(|error| {
            self.consumer.hang_up();
            self.fault(error)
        })
    }

    fn fault(&self, error: RedisError) -> Fault {
        let Group { server, stream, name, .. } = &self.consumer.group;
        let words = format!("cannot read stream `{stream}` for group `{name}` on {server}");
        let refusals = error.clone().into_server_errors();
        let Some([(_, refusal), ..]) = refusals.as_deref() else {
            return Fault::transient(format_args!("{words}: {error}"));
        };
        let words =
            format!("{words}: {} {}", refusal.code(), refusal.details().unwrap_or_default());
        match blame(refusal) {
            Blame::Setup(remedy) => Fault::permanent(format_args!("{words}; {remedy}")),
            Blame::Server(remedy) => Fault::transient(format_args!("{words}; {remedy}")),
            Blame::Key | Blame::Tuple => Fault::transient(words),
        }
    }
}

impl<T: Tuple> Reader for StreamReader<T> {
    type Settings = Settings;
    type Records = Entries<T>;

    fn open(settings: &Settings, ctx: &ReaderContext) -> Result<Self, Fault> {
        let Settings { url, stream, group, consumer, json_field, reclaim_after } = settings.clone();
        let name = consumer.as_deref().unwrap_or(ctx.component());
        let (server, consumer) = (Server::open(&url)?, format!("{name}-{}", ctx.task_index()));
        let origin = Origin { stream: stream.clone(), json_field, settled: Default::default() };
        let partition = Partition::new(&stream);
        let group = Group { server, stream, name: group, consumer };
        let consumer = Consumer::new(group, origin, reclaim_after, ctx);
        let mut reader = Self { consumer, partition, tuples: PhantomData };
        reader.attempt(Consumer::join).map(|()| reader)
    }

    fn restart(&self) -> Restart {
        Restart::FromCommit
    }

    fn read(&mut self, _: &ReaderContext) -> Result<Polled<Entries<T>>, Fault> {
        let entries = self.attempt(|consumer| consumer.tend().and_then(|()| consumer.fetch()))?;
        if entries.is_empty() {
            return Ok(Polled::Wait(Duration::ZERO));
        }
        let entries =
            Entries { entries, origin: self.consumer.origin.clone(), tuples: PhantomData };
        Ok(Polled::Records(self.partition.clone(), entries))
    }

    fn idle(&mut self, _: &ReaderContext) -> Result<(), Fault> {
        self.attempt(Consumer::tend)
    }

    fn lag(&mut self, _: &ReaderContext) -> Option<u64> {
        self.consumer.lag
    }

    fn close(mut self, _: &ReaderContext) -> Result<(), Fault> {
        // The connection may have died since it was last used.
        let left = self.attempt(Consumer::leave).or_else(|_| self.attempt(Consumer::leave));
        match left {
            Err(fault) if self.consumer.has_unsent_acks() => Err(Fault::new(format_args!(
                "its last acks were not sent: {fault}; nothing is lost, but the next run repeats \
                 those entries"
            ))),
            _ => Ok(()),
        }
    }
}
