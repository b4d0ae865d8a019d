//! One task's reading of a stream, as the spout loop calls it.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use redis::{RedisError, RedisResult};
use storm_core::{Fault, Tuple};
use storm_local::reader::{Partition, Polled, Reader, ReaderContext, Recovery, Restart};

use crate::consumer::Consumer;
use crate::entry::{Entries, Origin};
use crate::group::Group;
use crate::place::Place;
use crate::refusal::{Blame, blame};
use crate::scanner::Scanner;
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
    role: Role,
    origin: Arc<Origin>,
    partition: Partition<Place>,
    tuples: PhantomData<fn() -> T>,
}

enum Role {
    Consumer(Consumer),
    /// The first task of a stateful topology. A stream is one partition, so it reads all.
    Scanner(Scanner),
    /// Any other task there.
    Spare,
}

impl Role {
    /// An error is an outage, unless waiting cannot help.
    fn attempt<R>(&mut self, work: impl FnOnce(&mut Self) -> RedisResult<R>) -> Result<R, Fault> {
        work(self).map_err(|error| match self {
            Self::Consumer(consumer) => {
                consumer.hang_up();
                fault(&consumer.group, error)
            }
            Self::Scanner(scanner) => {
                scanner.hang_up();
                fault(&scanner.group, error)
            }
            Self::Spare => unreachable!("it sends nothing"),
        })
    }

    fn as_consumer(&mut self, work: fn(&mut Consumer) -> RedisResult<()>) -> Result<(), Fault> {
        self.attempt(|role| if let Self::Consumer(it) = role { work(it) } else { Ok(()) })
    }

    fn as_scanner(
        &mut self,
        work: impl FnOnce(&mut Scanner) -> RedisResult<()>,
    ) -> Result<(), Fault> {
        self.attempt(|role| if let Self::Scanner(it) = role { work(it) } else { Ok(()) })
    }
}

fn fault(Group { server, stream, name, .. }: &Group, error: RedisError) -> Fault {
    let words = format!("cannot read stream `{stream}` for group `{name}` on {server}");
    let refusals = error.clone().into_server_errors();
    let Some([(_, refusal), ..]) = refusals.as_deref() else {
        return Fault::transient(format_args!("{words}: {error}"));
    };
    let words = format!("{words}: {} {}", refusal.code(), refusal.details().unwrap_or_default());
    match blame(refusal) {
        Blame::Setup(remedy) => Fault::permanent(format_args!("{words}; {remedy}")),
        Blame::Server(remedy) => Fault::transient(format_args!("{words}; {remedy}")),
        Blame::Key | Blame::Tuple => Fault::transient(words),
    }
}

impl<T: Tuple> Reader for StreamReader<T> {
    type Settings = Settings;
    type Records = Entries<T>;

    fn recovery(_: &Settings) -> Recovery {
        Recovery { rewinds: true, remembers_place: true }
    }

    fn open(settings: &Settings, ctx: &ReaderContext) -> Result<Self, Fault> {
        let Settings { url, stream, group, consumer, json_field, reclaim_after } = settings.clone();
        let name = consumer.as_deref().unwrap_or(ctx.component());
        let consumer = format!("{name}-{}", ctx.task_index());
        let partition = Partition::new(&stream);
        let origin = Origin { stream: stream.clone(), json_field, settled: Default::default() };
        let origin = Arc::new(origin);
        let group = || Server::open(&url).map(|server| Group::new(server, stream, group, consumer));
        let mut role = match (ctx.is_stateful(), ctx.task_index()) {
            (false, _) => {
                Role::Consumer(Consumer::new(group()?, origin.clone(), reclaim_after, ctx))
            }
            (true, 0) => Role::Scanner(Scanner::new(group()?, ctx)),
            (true, _) => Role::Spare,
        };
        role.as_consumer(Consumer::join)?;
        role.as_scanner(Scanner::start)?;
        Ok(Self { role, origin, partition, tuples: PhantomData })
    }

    fn restart(&self) -> Restart {
        Restart::FromCommit
    }

    fn committed(&mut self) -> Result<Vec<(String, Place)>, Fault> {
        let Role::Scanner(scanner) = &self.role else { return Ok(Vec::new()) };
        Ok(vec![(self.origin.stream.clone(), scanner.place)])
    }

    fn seek(&mut self, stream: &str, place: Place) -> Result<(), Fault> {
        match &mut self.role {
            Role::Scanner(scanner) if stream == self.origin.stream => scanner.place = place,
            _ => {}
        }
        Ok(())
    }

    fn read(&mut self, _: &ReaderContext) -> Result<Polled<Entries<T>>, Fault> {
        let (partition, origin) = (self.partition.clone(), self.origin.clone());
        let records = |start, entries| {
            Polled::Records(partition, Entries { entries, start, origin, tuples: PhantomData })
        };
        self.role.attempt(|role| {
            let fetched = match role {
                Role::Consumer(consumer) => {
                    consumer.tend()?;
                    Some(consumer.fetch()?).filter(|it| !it.is_empty()).map(|it| records(None, it))
                }
                Role::Scanner(scanner) => scanner.fetch()?.map(|(at, it)| records(Some(at), it)),
                Role::Spare => Some(Polled::End),
            };
            Ok(fetched.unwrap_or(Polled::Wait(Duration::ZERO)))
        })
    }

    fn has_backlog(&mut self) -> Option<bool> {
        if let Role::Scanner(scanner) = &self.role { Some(scanner.has_backlog()) } else { None }
    }

    fn idle(&mut self, _: &ReaderContext) -> Result<(), Fault> {
        self.role.as_consumer(Consumer::tend)
    }

    fn commit(
        &mut self,
        moved: &[(Partition<Place>, Place)],
        _: &ReaderContext,
    ) -> Result<(), Fault> {
        self.role.as_scanner(|scanner| scanner.commit(moved[0].1))
    }

    fn lag(&mut self, _: &ReaderContext) -> Option<u64> {
        match &self.role {
            Role::Consumer(Consumer { lag, .. }) | Role::Scanner(Scanner { lag, .. }) => *lag,
            Role::Spare => None,
        }
    }

    fn close(mut self, _: &ReaderContext) -> Result<(), Fault> {
        // The connection may have died since it was last used.
        let mut leave = || self.role.as_consumer(Consumer::leave);
        match (leave().or_else(|_| leave()), &self.role) {
            (Err(fault), Role::Consumer(consumer)) if consumer.has_unsent_acks() => {
                Err(Fault::new(format_args!(
                    "its last acks were not sent: {fault}; nothing is lost, but the next run \
                     repeats those entries"
                )))
            }
            _ => Ok(()),
        }
    }
}
