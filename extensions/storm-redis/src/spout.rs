//! The Streams spout. A replay decodes its entry again, so no tuple is copied.

use std::marker::PhantomData;
use std::time::Duration;

use storm_core::{Blocking, Context, Failure, Fault, Next, NextTuple, Spout, Tuple};
use storm_local::{Retries, RetryPolicy, RetryStreams, Ticket, Turn};

use crate::consumer::Consumer;
use crate::entry::{Entry, RawEntry};
use crate::group::Group;
use crate::server::Server;

type Streams<T> = RetryStreams<T, RawEntry, Entry>;

/// Reads a Redis stream as a member of a consumer group, and acks each entry there once its tuple
/// has been processed.
///
/// The fields of an entry are those of `T`. An entry that does not decode, or whose tries are used
/// up, goes to the stream `dead_letters` as a [`DeadLetter`](storm_local::DeadLetter) of an
/// [`Entry`]. If that is not wired, it ends the run. Each task is a consumer.
///
/// ```
/// # use storm_redis::StreamSpout;
/// let spout = StreamSpout::<u64>::new("redis://localhost", "numbers", "summers").json_field("n");
/// ```
#[must_use]
pub struct StreamSpout<T> {
    settings: Settings,
    retries: Retries<RawEntry>,
    consumer: Option<Consumer>,
    is_active: bool,
    tuples: PhantomData<fn() -> T>,
}

#[derive(Clone)]
struct Settings {
    url: String,
    stream: String,
    group: String,
    consumer: Option<String>,
    json_field: Option<String>,
    reclaim_after: Duration,
}

impl<T> StreamSpout<T> {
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
        Self::with(settings, RetryPolicy::default())
    }

    /// Reads each tuple from the JSON in one field of its entry.
    pub fn json_field(mut self, name: impl Into<String>) -> Self {
        self.settings.json_field = Some(name.into());
        self
    }

    /// The tasks' consumers are called `NAME-0`, `NAME-1` and so on (the component's name).
    pub fn consumer(mut self, name: impl Into<String>) -> Self {
        self.settings.consumer = Some(name.into());
        self
    }

    /// Takes over the entries of a consumer that has shown no life for this long (30 s).
    pub fn reclaim_after(mut self, time: Duration) -> Self {
        self.settings.reclaim_after = time;
        self
    }

    /// How many times an entry is tried before it is a dead letter (10).
    pub fn max_tries(self, tries: u32) -> Self {
        Self::with(self.settings, self.retries.policy().max_tries(tries))
    }

    /// The pause after an entry's first failure (10 ms), which doubles up to `longest` (10 s).
    pub fn back_off(self, first: Duration, longest: Duration) -> Self {
        Self::with(self.settings, self.retries.policy().back_off(first, longest))
    }

    fn with(settings: Settings, policy: RetryPolicy) -> Self {
        let retries = Retries::new(policy).sized_by(RawEntry::heap_bytes);
        Self { settings, retries, consumer: None, is_active: false, tuples: PhantomData }
    }

    fn opened(&mut self) -> &mut Consumer {
        self.consumer.as_mut().expect("opened")
    }

    fn set_active(&mut self, is_active: bool) {
        self.is_active = is_active;
        self.opened().set_active(is_active);
    }
}

impl Settings {
    fn decode<T: Tuple>(&self, entry: &RawEntry) -> Result<T, String> {
        let decoded = entry.decode(self.json_field.as_deref());
        decoded.map_err(|why| format!("entry {} of stream `{}` {why}", entry.id, self.stream))
    }
}

impl<T> Clone for StreamSpout<T> {
    fn clone(&self) -> Self {
        Self::with(self.settings.clone(), self.retries.policy())
    }
}

impl<T: Tuple> Spout<Ticket<RawEntry>> for StreamSpout<T> {
    type Outputs = Streams<T>;
    type Mode = Blocking;
    const LIMITS_RETRIES: bool = true;

    fn is_retrying(&self) -> bool {
        self.retries.waiting() > 0
    }

    fn open(&mut self, ctx: &Context) -> Result<(), Fault> {
        let Settings { url, stream, group, consumer, reclaim_after, .. } = self.settings.clone();
        let name = consumer.as_deref().unwrap_or(ctx.component());
        let consumer = format!("{name}-{}", ctx.task_index());
        let group = Group { server: Server::open(&url)?, stream, name: group, consumer };
        self.consumer = Some(Consumer::start(group, reclaim_after, ctx)?);
        Ok(())
    }

    fn activate(&mut self, ctx: &Context) -> Result<(), Fault> {
        self.set_active(true);
        // It may have gone to sleep while only retrying.
        ctx.waker().wake();
        Ok(())
    }

    fn deactivate(&mut self, _: &Context) -> Result<(), Fault> {
        self.set_active(false);
        Ok(())
    }

    fn ack(
        &mut self,
        ticket: Ticket<RawEntry>,
        _: &mut Streams<T>,
        _: &Context,
    ) -> Result<(), Fault> {
        let entry = self.retries.acked(ticket);
        self.opened().ack(entry.id);
        Ok(())
    }

    fn fail(
        &mut self,
        ticket: Ticket<RawEntry>,
        why: Failure,
        _: &mut Streams<T>,
        ctx: &Context,
    ) -> Result<(), Fault> {
        let (id, stream) = (ticket.kept().id.clone(), &self.settings.stream);
        let failed = self.retries.failed(ticket, &why, ctx);
        failed.map_err(|fault| {
            Fault::new(format_args!("at entry {id} of stream `{stream}`, {fault}"))
        })
    }
}

impl<T: Tuple> NextTuple<Ticket<RawEntry>> for StreamSpout<T> {
    fn next_tuple(&mut self, out: &mut Streams<T>, ctx: &Context) -> Result<Next, Fault> {
        match self.retries.next(ctx) {
            Turn::Replay(ticket) => match ticket.letter(RawEntry::to_entry) {
                Some(letter) => out.dead_letters.emit_with_id(letter, ticket),
                None => {
                    let tuple = self.settings.decode(ticket.kept()).map_err(Fault::permanent)?;
                    out.out.emit_with_id(tuple, ticket);
                }
            },
            Turn::Fresh(rest) if self.is_active => {
                let Some(entry) = self.opened().next() else { return Ok(Next::Sleep(rest)) };
                match self.settings.decode(&entry) {
                    Ok(tuple) => out.out.emit_with_id(tuple, self.retries.first_try(entry)),
                    Err(cause) => self.retries.reject(entry, cause, ctx)?,
                }
            }
            Turn::Fresh(rest) | Turn::Hold(rest) => return Ok(Next::Sleep(rest)),
        }
        Ok(Next::Ready)
    }
}
