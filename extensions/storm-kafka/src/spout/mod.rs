//! The spout decodes, emits and settles. Its [`Session`] talks to Kafka on other threads.

mod chunk;
mod faults;
mod inbox;
mod lag;
mod lease;
mod member;
mod offsets;
mod plan;
mod reader;
mod session;

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use chunk::{Chunk, Place};
use inbox::Taken;
use plan::Plan;
use rdkafka::Offset;
use session::Session;
use storm_core::catch_panic;
use storm_core::{Blocking, Context, Failure, Fault, Next, NextTuple, Spout, Tuple};
use storm_local::{Retries, RetryPolicy, RetryStreams, Ticket, Turn};

use crate::{Kafka, Record};

type Decoder<T> = Arc<dyn Fn(&Record) -> Result<Option<T>, Fault> + Send + Sync>;
type Streams<T> = RetryStreams<T, Place, Record>;

/// Reads a topic, at least once.
///
/// Each task is a member of the consumer group. It commits each partition up to the lowest offset
/// that has not been processed. Failed tuples are [retried](Retries). A record that is given up on,
/// or does not decode, goes to the stream `dead_letters` as a
/// [`DeadLetter`](storm_local::DeadLetter) of its [`Record`]; if that is not wired, the run ends.
///
/// ```
/// # use storm_kafka::{Kafka, KafkaSpout};
/// let spout = KafkaSpout::<u64>::json(&Kafka::new("localhost:9092"), "readings", "archiver");
/// ```
pub struct KafkaSpout<T> {
    plan: Plan,
    decode: Decoder<T>,
    retries: Retries<Place>,
    /// Present from `open` to `close`.
    session: Option<Session>,
    /// The chunk that is being emitted, and how much of it has been.
    current: Option<(Arc<Chunk>, usize)>,
    /// Each record is loaded here in turn.
    record: Record,
    is_active: bool,
}

impl<T: Tuple> KafkaSpout<T> {
    /// Emits each record's value, read as JSON. A tombstone does not decode.
    pub fn json(kafka: &Kafka, topic: &str, group: &str) -> Self {
        Self::new(kafka, topic, group, |record| match &record.value {
            Some(value) => serde_json::from_slice(value).map(Some).map_err(Fault::new),
            None => Err(Fault::new("it is a tombstone, with no value")),
        })
    }

    /// Emits what `decode` makes of each record. `None` skips the record, and an error or a panic
    /// makes it a dead letter. A replay decodes it again.
    pub fn new<E: Display>(
        kafka: &Kafka,
        topic: &str,
        group: &str,
        decode: impl Fn(&Record) -> Result<Option<T>, E> + Send + Sync + 'static,
    ) -> Self {
        let plan = Plan {
            kafka: kafka.clone(),
            topic: topic.to_owned(),
            group: group.to_owned(),
            start: Offset::Beginning,
            is_bounded: false,
            reads_headers: false,
            commit_period: Duration::from_secs(1),
        };
        let decode = Arc::new(move |record: &Record| decode(record).map_err(Fault::new));
        Self::unopened(plan, decode, RetryPolicy::default())
    }

    /// Gives the decoder, and dead letters, each record's headers. Asking librdkafka for them costs
    /// about as much as polling the record, even if there are none.
    #[must_use]
    pub fn with_headers(mut self) -> Self {
        self.plan.reads_headers = true;
        self
    }

    /// Starts a partition that has no committed offset at its end, not at its earliest record.
    /// One that is added while the spout runs is still read whole.
    #[must_use]
    pub fn start_at_latest(mut self) -> Self {
        self.plan.start = Offset::End;
        self
    }

    /// Ends at the records that the topic has when the task opens.
    ///
    /// The tasks then divide the partitions among themselves. They use the group's offsets without
    /// joining it, so the group must have no members.
    #[must_use]
    pub fn bounded(mut self) -> Self {
        self.plan.is_bounded = true;
        self
    }

    /// How often offsets are committed and lag is measured (1 s, and at least 10 ms). A crash
    /// repeats about this much work.
    #[must_use]
    pub fn commit_every(mut self, period: Duration) -> Self {
        self.plan.commit_period = period.max(Duration::from_millis(10));
        self
    }

    /// How often a failed tuple is tried, and how soon.
    #[must_use]
    pub fn retries(mut self, policy: RetryPolicy) -> Self {
        self.retries = Retries::new(policy).sized_by(Place::heap_bytes);
        self
    }

    fn unopened(plan: Plan, decode: Decoder<T>, policy: RetryPolicy) -> Self {
        let record = Record { topic: plan.topic.clone(), ..Record::default() };
        let retries = Retries::new(policy).sized_by(Place::heap_bytes);
        Self { plan, decode, retries, session: None, current: None, record, is_active: false }
    }

    fn fresh(
        &mut self,
        out: &mut Streams<T>,
        rest: Duration,
        ctx: &Context,
    ) -> Result<Next, Fault> {
        if let Some((chunk, emitted)) = &mut self.current {
            if let Some(place) = Place::of(chunk, *emitted)
                && place.lease().admit(place.offset())
            {
                *emitted += 1;
                let ticket = self.retries.first_try(place);
                return self.emit(ticket, out, ctx).map(|()| Next::Ready);
            }
            chunk.lease.pass_to(chunk.next);
            self.current = None;
        }
        match self.session.as_ref().expect("open").inbox.take()? {
            Taken::Chunk(chunk) => self.current = Some((Arc::new(chunk), 0)),
            Taken::End if self.retries.waiting() == 0 => return Ok(Next::Done),
            Taken::End | Taken::Nothing => return Ok(Next::Sleep(rest)),
        }
        Ok(Next::Ready)
    }

    fn replay(
        &mut self,
        ticket: Ticket<Place>,
        out: &mut Streams<T>,
        ctx: &Context,
    ) -> Result<(), Fault> {
        if ticket.kept().lease().is_revoked() {
            // It stays unsettled, so the partition's next owner reads it.
            self.retries.acked(ticket);
        } else if let Some(letter) = ticket.letter(|place| place.load(&mut self.record).clone()) {
            out.dead_letters.emit_with_id(letter, ticket);
        } else {
            self.emit(ticket, out, ctx)?;
        }
        Ok(())
    }

    #[inline]
    fn emit(
        &mut self,
        ticket: Ticket<Place>,
        out: &mut Streams<T>,
        ctx: &Context,
    ) -> Result<(), Fault> {
        let record = ticket.kept().load(&mut self.record);
        match catch_panic(|| (self.decode)(record)) {
            Ok(Some(tuple)) => out.out.emit_with_id(tuple, ticket),
            Ok(None) => self.retries.acked(ticket).settle(),
            Err(fault) => {
                let Record { topic, partition, offset, .. } = record;
                let cause = format_args!(
                    "the record at offset {offset} of `{topic}` partition {partition} does not \
                     decode: {fault}"
                );
                let place = self.retries.acked(ticket);
                self.retries.reject(place, cause, ctx)?;
            }
        }
        Ok(())
    }
}

impl<T: Tuple> Clone for KafkaSpout<T> {
    fn clone(&self) -> Self {
        Self::unopened(self.plan.clone(), self.decode.clone(), self.retries.policy())
    }
}

impl<T: Tuple> Spout<Ticket<Place>> for KafkaSpout<T> {
    type Outputs = Streams<T>;
    type Mode = Blocking;
    const LIMITS_RETRIES: bool = true;

    fn is_retrying(&self) -> bool {
        self.retries.waiting() > 0
    }

    fn open(&mut self, ctx: &Context) -> Result<(), Fault> {
        self.session = Some(Session::open(&self.plan, ctx)?);
        Ok(())
    }

    fn activate(&mut self, ctx: &Context) -> Result<(), Fault> {
        self.is_active = true;
        // It may have gone to sleep while only retrying.
        ctx.waker().wake();
        Ok(())
    }

    fn deactivate(&mut self, _: &Context) -> Result<(), Fault> {
        self.is_active = false;
        Ok(())
    }

    fn ack(&mut self, ticket: Ticket<Place>, _: &mut Streams<T>, _: &Context) -> Result<(), Fault> {
        self.retries.acked(ticket).settle();
        Ok(())
    }

    fn fail(
        &mut self,
        ticket: Ticket<Place>,
        why: Failure,
        _: &mut Streams<T>,
        ctx: &Context,
    ) -> Result<(), Fault> {
        let (partition, offset) = (ticket.kept().lease().partition, ticket.kept().offset());
        self.retries.failed(ticket, &why, ctx).map_err(|fault| {
            let topic = &self.plan.topic;
            Fault::new(format_args!(
                "at offset {offset} of `{topic}` partition {partition}, {fault}"
            ))
        })
    }

    fn close(&mut self, _: &Context) -> Result<(), Fault> {
        self.session.take().expect("open").close(&self.plan)
    }
}

impl<T: Tuple> NextTuple<Ticket<Place>> for KafkaSpout<T> {
    fn next_tuple(&mut self, out: &mut Streams<T>, ctx: &Context) -> Result<Next, Fault> {
        match self.retries.next(ctx) {
            Turn::Replay(ticket) => self.replay(ticket, out, ctx).map(|()| Next::Ready),
            Turn::Fresh(rest) if self.is_active => self.fresh(out, rest, ctx),
            Turn::Fresh(rest) | Turn::Hold(rest) => Ok(Next::Sleep(rest)),
        }
    }
}
