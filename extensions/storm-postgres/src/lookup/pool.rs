//! One task's connections, which share a queue of keys. None waits for a batch to fill: the keys
//! that gather during one query make the next.

use std::sync::Arc;
use std::time::Duration;

use storm_core::{Context, Fault, Tuple};
use storm_local::BackOff;
use tokio::sync::{Mutex, SetOnce, mpsc};
use tokio::task::JoinSet;

use super::session::{Failed, SecretsOf, Session};
use crate::database::Server;
use crate::error::Blame;

/// In one query.
pub const MOST_KEYS: usize = 1_024;
const PAUSES: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(1));

pub type Answer<R> = Arc<SetOnce<Result<Option<R>, Fault>>>;
type Request<K, R> = (K, Answer<R>);

/// Dropping it closes the connections.
pub struct Pool<K, R> {
    requests: mpsc::Sender<Request<K, R>>,
    _connections: JoinSet<()>,
}

impl<K: Tuple + Sync, R: Tuple + Sync> Pool<K, R> {
    /// Checks the query over one connection. The others are opened when they have work.
    pub async fn start(
        server: Server,
        query: String,
        size: usize,
        secrets: SecretsOf,
        ctx: &Context,
    ) -> Result<Self, Fault> {
        let (requests, queue) = mpsc::channel(MOST_KEYS);
        let (server, queue) = (Arc::new(server), Arc::new(Mutex::new(queue)));
        let mut connections = JoinSet::new();
        for index in 0..size {
            let mut session = Session::new(server.clone(), query.clone(), secrets);
            if index == 0 {
                session.check().await?;
            }
            connections.spawn(serve(session, queue.clone(), ctx.clone()));
        }
        Ok(Self { requests, _connections: connections })
    }

    pub async fn ask(&self, key: K) -> Result<Answer<R>, Fault> {
        let answer = Answer::default();
        self.requests.send((key, answer.clone())).await?;
        Ok(answer)
    }
}

async fn serve<K: Tuple + Sync, R: Tuple + Sync>(
    mut session: Session<K, R>,
    queue: Arc<Mutex<mpsc::Receiver<Request<K, R>>>>,
    ctx: Context,
) {
    let (queries, mut back_off) = (ctx.counter("queries"), BackOff::new(PAUSES.0, PAUSES.1, &ctx));
    let (mut batch, mut limit) = (Vec::new(), MOST_KEYS);
    while queue.lock().await.recv_many(&mut batch, limit).await > 0 {
        let mut parts = vec![&batch[..]];
        while let Some(part) = parts.pop() {
            queries.add(1);
            let keys: Vec<_> = part.iter().map(|(key, _)| key).collect();
            let Failed { blame, fault } = match session.look_up(&keys).await {
                Ok(rows) => {
                    part.iter().zip(rows).for_each(|((_, answer), row)| _ = answer.set(row));
                    // It creeps back, since a batch that is too slow costs a whole timeout.
                    limit = MOST_KEYS.min(limit + 1);
                    back_off.reset();
                    continue;
                }
                Err(failed) => failed,
            };
            if !blame.is_on_a_row() {
                ctx.report_error(format_args!("{fault}; its tuples wait, and it keeps trying"));
                tokio::time::sleep(back_off.next_pause()).await;
            }
            if blame == Blame::Slowness {
                limit = limit.min(part.len().div_ceil(2));
            }
            match part {
                [(_, answer)] if blame.is_on_a_row() => _ = answer.set(Err(fault)),
                [_, _, ..] if blame != Blame::Server => {
                    let (first, second) = part.split_at(part.len() / 2);
                    parts.extend([second, first]);
                }
                _ => parts.push(part),
            }
        }
        batch.clear();
    }
}
