//! A `COMMIT` that has been sent. It cannot be taken back, and may take any time, as while a
//! synchronous standby is down. Writing its rows again meanwhile would pile up copies of them.

use futures_util::future::BoxFuture;
use tokio_postgres::error::{Severity, SqlState};

use crate::connection::Connection;
use crate::database::Server;
use crate::error::Error;

/// Tells one life of a server from the next. A crash resets the statistics, and after one a
/// transaction's id may be given to another.
pub const LIFE: &str = "SELECT concat(extract(epoch FROM pg_postmaster_start_time()), extract(epoch FROM stats_reset)) \
     FROM pg_stat_bgwriter";
const STATUS: &str =
    "SELECT txid_status($1::bigint), current_setting('synchronous_standby_names') = ''";

type Answer = (Connection, Result<(), Error>);

pub struct Commit {
    transaction: i64,
    life: String,
    /// `None` once the connection is lost.
    answer: Option<BoxFuture<'static, Answer>>,
    is_overdue: bool,
}

pub enum Outcome {
    /// It committed, or was refused.
    Answered(Connection, Result<(), Error>),
    /// It committed, and the answer was lost.
    Committed,
    /// It is over, but its rows may not be safe.
    InDoubt,
}

impl Commit {
    pub fn send(connection: Connection, transaction: i64, life: String) -> Self {
        let answer = Box::pin(async move {
            let answer = connection.batch_execute("COMMIT").await.map_err(Error::from);
            (connection, answer)
        });
        Self { transaction, life, answer: Some(answer), is_overdue: false }
    }

    /// After an error it may still be going on, so call this again.
    pub async fn outcome(&mut self, server: &Server) -> Result<Outcome, Error> {
        // Asked first, so that an answer which is on its way has time to come.
        let mut ended = Ok(None);
        if std::mem::replace(&mut self.is_overdue, true) {
            ended = server.in_time(ending(server, self.transaction, &self.life)).await;
        }
        if let Some(answer) = &mut self.answer
            && let Ok((connection, answer)) = tokio::time::timeout(server.timeout, answer).await
        {
            self.answer = None;
            let is_refusal = |error: &Error| {
                error.refusal().is_some_and(|said| said.parsed_severity() == Some(Severity::Error))
            };
            return match answer {
                Err(error) if !is_refusal(&error) => Err(error),
                answer => Ok(Outcome::Answered(connection, answer)),
            };
        }
        let words = "its COMMIT has yet to end; check the server, and any synchronous standby";
        ended?.ok_or_else(|| Error::Outage(words.into()))
    }
}

/// Asks over another connection, which after a failover reaches another server.
async fn ending(server: &Server, transaction: i64, life: &str) -> Result<Option<Outcome>, Error> {
    let connection = Connection::open(server).await?;
    let row = match connection.ask_one(STATUS, &[&transaction.to_string()]).await {
        // This server has never heard of it.
        Err(error)
            if error
                .refusal()
                .is_some_and(|it| *it.code() == SqlState::INVALID_PARAMETER_VALUE) =>
        {
            return Ok(Some(Outcome::InDoubt));
        }
        row => row?,
    };
    let is_same_life = connection.ask_one(LIFE, &[]).await?.get::<_, &str>(0) == life;
    // A commit whose wait for a standby was cut short counts as committed too.
    let needs_no_standby: bool = row.get(1);
    Ok(match row.get(0) {
        Some("in progress") if is_same_life => None,
        Some("committed") if is_same_life && needs_no_standby => Some(Outcome::Committed),
        _ => Some(Outcome::InDoubt),
    })
}
