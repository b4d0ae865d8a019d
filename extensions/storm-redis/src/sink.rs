//! The pipelined sink. Each command has a reply of its own, so a refusal fails just one tuple, and
//! no search through the batch repeats the others.

use std::any::type_name;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use redis::{Cmd, RedisError, cmd};
use storm_core::{Blocking, Bolt, Context, Execute, Fault, Input, Source, Tracked, Tuple};

use crate::fields;
use crate::server::{Server, is_outage};

/// A pipeline is sent at this size too, so that large tuples do not pile up.
const MAX_BYTES: usize = 1 << 20;

type MakeCommand<T> = Arc<dyn Fn(&T) -> Result<Cmd, Fault> + Send + Sync>;

/// Sends one command for each tuple, in pipelines, and acks the tuple when Redis has accepted it.
///
/// A command that Redis refuses fails its tuple [permanently](Fault::permanent). While Redis is
/// unreachable, full or read-only, tuples fail as [transient](Fault::transient).
///
/// ```
/// # use storm_redis::{RedisSink, cmd};
/// let sink = RedisSink::new("redis://localhost", |user: &String| {
///     Ok(cmd("SADD").arg("users").arg(user).take())
/// });
/// ```
#[must_use]
pub struct RedisSink<T> {
    url: String,
    make_command: MakeCommand<T>,
    max_size: usize,
    max_age: Duration,
    server: Option<Server>,
    commands: Vec<u8>,
    receipts: Vec<Tracked<()>>,
    /// In an outage, when to try again.
    resume_at: Option<Instant>,
}

impl<T: Tuple> RedisSink<T> {
    /// Sends what `command` makes of each tuple. A replay repeats it, so it should be idempotent.
    pub fn new(
        url: impl Into<String>,
        command: impl Fn(&T) -> Result<Cmd, Fault> + Send + Sync + 'static,
    ) -> Self {
        Self {
            url: url.into(),
            make_command: Arc::new(command),
            max_size: 1_000,
            max_age: Duration::from_millis(10),
            server: None,
            commands: Vec::new(),
            receipts: Vec::new(),
            resume_at: None,
        }
    }

    /// Adds each tuple to a stream, in the form that [`StreamSpout`](crate::StreamSpout) reads.
    pub fn stream(url: impl Into<String>, stream: impl Into<String>) -> Self {
        let stream = stream.into();
        Self::new(url, move |tuple| {
            let fields = fields::encode(tuple).map_err(|error| {
                Fault::permanent(format_args!(
                    "a `{}` is no stream entry: {error}",
                    type_name::<T>()
                ))
            })?;
            Ok(cmd("XADD").arg(&stream).arg("*").arg(fields).take())
        })
    }

    /// Sends a pipeline when it has this many commands (1,000), and at least this often (10 ms).
    pub fn batch(self, max_size: usize, max_age: Duration) -> Self {
        Self { max_size, max_age: max_age.max(Duration::from_millis(1)), ..self }
    }

    fn send(&mut self) {
        if self.receipts.is_empty() {
            return;
        }
        // Blocking here is what holds the senders back.
        self.resume_at.take().inspect(|&time| thread::sleep(time - Instant::now()));
        let server = self.server.as_mut().expect("prepared");
        let (address, mut receipts) = (server.to_string(), self.receipts.drain(..));
        let outage = |error: &RedisError| {
            Fault::transient(format_args!("{address} is unavailable, and will be retried: {error}"))
        };
        let outcome = server.pipeline(&self.commands, receipts.len(), |reply| {
            let receipt = receipts.next().expect("one for each command");
            match reply {
                Ok(_) => receipt.ack(),
                Err(error) if is_outage(&error) => receipt.fail_with(outage(&error)),
                Err(error) => receipt.fail_with(Fault::permanent(format_args!(
                    "{address} refused the tuple's command: {error}"
                ))),
            }
        });
        if let Some(fault) = outcome.as_ref().err().map(outage) {
            receipts.for_each(|receipt| receipt.fail_with(fault.clone()));
        }
        let pause = server.pause_after(&outcome);
        self.resume_at = outcome.is_err().then(|| Instant::now() + pause);
        self.commands.clear();
    }
}

impl<T> Clone for RedisSink<T> {
    fn clone(&self) -> Self {
        let (url, make_command) = (self.url.clone(), self.make_command.clone());
        Self {
            url,
            make_command,
            server: None,
            commands: Vec::new(),
            receipts: Vec::new(),
            ..*self
        }
    }
}

impl<T: Tuple> Bolt for RedisSink<T> {
    type Outputs = ();
    type Mode = Blocking;

    fn prepare(&mut self, _: &Context) -> Result<(), Fault> {
        self.server = Some(Server::open(&self.url)?);
        Ok(())
    }

    fn tick_period(&self) -> Option<Duration> {
        Some(self.max_age)
    }

    fn tick(&mut self, out: &mut (), ctx: &Context) -> Result<(), Fault> {
        self.flush(out, ctx)
    }

    fn flush(&mut self, (): &mut (), _: &Context) -> Result<(), Fault> {
        self.send();
        Ok(())
    }
}

impl<T: Tuple> Execute<T> for RedisSink<T> {
    fn execute(
        &mut self,
        input: Input<'_, T>,
        (): &mut (),
        _: &Source,
        _: &Context,
    ) -> Result<(), Fault> {
        let (tuple, receipt) = input.track_as_queued().into_parts();
        let command = (self.make_command)(&tuple)?;
        // Redis would not answer it, and every later reply would go to the wrong tuple.
        if command.args_iter().len() == 0 {
            return Err(Fault::permanent(
                "the tuple's command is empty; begin it with `cmd(name)`",
            ));
        }
        command.write_packed_command(&mut self.commands);
        self.receipts.push(receipt);
        if self.receipts.len() >= self.max_size || self.commands.len() >= MAX_BYTES {
            self.send();
        }
        Ok(())
    }
}
