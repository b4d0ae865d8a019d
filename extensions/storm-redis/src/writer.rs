//! Sends a batch as a pipeline. Each command has a reply of its own, so a refusal fails just one
//! tuple, and no search through the batch repeats the others.

use std::sync::Arc;

use redis::{Cmd, RedisResult, ServerError, Value};
use storm_core::{Context, Fault, Secrets, Tuple};
use storm_local::{Batch, WriteError, Writer};

use crate::encode::EntryEncoder;
use crate::refusal::{Blame, blame};
use crate::server::Server;

/// After this many keys of the wrong type in a row, it is hardly the tuples that chose them.
const MOST_WRONG_KEYS: usize = 100;

type MakeCommand<T> = dyn Fn(&T) -> Result<Cmd, Fault> + Send + Sync;

/// What a tuple becomes.
#[derive(Clone)]
pub enum Command<T> {
    Custom(Arc<MakeCommand<T>>),
    AddTo(String),
}

pub struct RedisWriter<T> {
    url: String,
    command: Command<T>,
    /// Absent before `open`, and while a pipeline has it.
    server: Option<Server>,
    /// Whether the server has refused the first command of the next batch.
    is_refusing: bool,
    /// In a row.
    wrong_keys: usize,
}

impl<T: Tuple> RedisWriter<T> {
    pub fn new(url: String, command: Command<T>) -> Self {
        Self { url, command, server: None, is_refusing: false, wrong_keys: 0 }
    }

    fn server(&mut self) -> &mut Server {
        self.server.as_mut().expect("opened")
    }

    /// Waits on another thread, so that the next batch fills, and a kill need not wait.
    async fn send(
        &mut self,
        commands: impl AsRef<[u8]> + Send + 'static,
        count: usize,
    ) -> (Vec<Value>, RedisResult<()>) {
        let mut server = self.server.take().expect("opened");
        let sent = tokio::task::spawn_blocking(move || {
            let mut replies = Vec::with_capacity(count);
            let outcome = server.pipeline(commands.as_ref(), count, &mut replies);
            (server, replies, outcome)
        });
        let (server, replies, outcome) = sent.await.expect("the Redis client does not panic");
        self.server = Some(server);
        (replies, outcome)
    }

    /// A server that refuses some commands may run those behind them. So until it takes the first,
    /// that is sent alone, and the others are not run again and again.
    async fn send_batch(&mut self, batch: Batch<'_, ()>) -> (Vec<Value>, RedisResult<()>) {
        let Some(((), first)) = batch.iter().next().filter(|_| self.is_refusing && batch.len() > 1)
        else {
            return self.send(batch.shared_bytes(), batch.len()).await;
        };
        match self.send(first.to_vec(), 1).await {
            (replies, Ok(())) if !matches!(replies[0], Value::ServerError(_)) => {
                let (rest, outcome) =
                    self.send(batch.shared_bytes().slice(first.len()..), batch.len() - 1).await;
                ([replies, rest].concat(), outcome)
            }
            refused => refused,
        }
    }

    /// The fault is transient if the server is to blame.
    fn judge(&mut self, refusal: &ServerError, command: &[u8]) -> Result<Fault, WriteError> {
        // The server may quote any argument.
        let arguments =
            redis::parse_redis_value(command).and_then(|it| Ok(redis::from_redis_value(it)?));
        let arguments: Vec<Vec<u8>> = arguments.unwrap_or_default();
        let secrets = Secrets::of_input::<T>(arguments.iter().skip(1));
        let (code, text) = (refusal.code(), refusal.details().unwrap_or_default());
        let name = arguments.first().map(|name| String::from_utf8_lossy(name)).unwrap_or_default();
        let said = secrets.scrub(format!("{code} {text}").trim_end());
        let words = format!("{} refused `{name}`: {said}", self.server());

        let blame = blame(refusal);
        self.wrong_keys += usize::from(matches!(blame, Blame::Key));
        let is_fixed_key =
            self.wrong_keys > MOST_WRONG_KEYS || matches!(self.command, Command::AddTo(_));
        match blame {
            Blame::Key if is_fixed_key => {
                Ok(Fault::transient(format_args!("{words}; delete or rename that key")))
            }
            Blame::Key | Blame::Tuple => Ok(Fault::permanent(words)),
            Blame::Server(remedy) => Ok(Fault::transient(format_args!("{words}; {remedy}"))),
            Blame::Setup(remedy) => {
                Err(WriteError::Fatal(Fault::new(format_args!("{words}; {remedy}"))))
            }
        }
    }
}

impl<T: Tuple> Clone for RedisWriter<T> {
    fn clone(&self) -> Self {
        Self::new(self.url.clone(), self.command.clone())
    }
}

impl<T: Tuple> Writer for RedisWriter<T> {
    type Input = T;
    type Record = ();

    async fn open(&mut self, _: &Context) -> Result<(), Fault> {
        self.server = Some(Server::open(&self.url)?);
        Ok(())
    }

    fn encoder(&self) -> impl FnMut(T, &mut Vec<u8>) -> Result<(), Fault> + Send + 'static {
        let (recipe, mut entries) = (self.command.clone(), EntryEncoder::default());
        move |tuple, pipeline| {
            let command = match &recipe {
                Command::Custom(make) => &make(&tuple)?,
                Command::AddTo(stream) => entries.encode(stream, &tuple)?,
            };
            // Redis would not answer it, and every later reply would go to the wrong tuple.
            if command.args_iter().len() == 0 {
                let words = "the tuple's command is empty; begin it with `cmd(name)`";
                return Err(Fault::permanent(words));
            }
            command.write_packed_command(pipeline);
            Ok(())
        }
    }

    async fn write(&mut self, batch: Batch<'_, ()>) -> Result<(), WriteError> {
        let (replies, outcome) = self.send_batch(batch).await;
        let (mut faults, mut answered, mut outage) = (Vec::new(), 0, None);
        for (reply, ((), command)) in replies.iter().zip(batch.iter()) {
            match reply {
                Value::ServerError(refusal) => match self.judge(refusal, command)? {
                    fault if fault.is_transient() => {
                        outage = Some(fault);
                        break;
                    }
                    fault => faults.push((answered, fault)),
                },
                _ => self.wrong_keys = 0,
            }
            answered += 1;
        }
        self.is_refusing = outage.is_some();
        // All that follows a command that must be sent again is sent again too, to keep the order.
        if answered < batch.len() {
            let server = self.server();
            server.hang_up();
            let cause = outage.unwrap_or_else(|| match &outcome {
                Err(error) => Fault::transient(format_args!("{server} is unavailable: {error}")),
                Ok(()) => Fault::transient(format_args!("{server} has only just recovered")),
            });
            if replies.is_empty() && outcome.is_err_and(|error| error.is_timeout()) {
                return Err(WriteError::TooSlow(cause));
            }
            faults.extend((answered..batch.len()).map(|at| (at, cause.clone())));
        }
        if faults.is_empty() { Ok(()) } else { Err(WriteError::Partial(faults)) }
    }
}
