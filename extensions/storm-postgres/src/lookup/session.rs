//! One connection of the pool, and the transaction that looks up a batch of keys.

use std::marker::PhantomData;
use std::sync::Arc;

use futures_util::future::join3;
use storm_core::{Fault, Secrets, Tuple, catch_panic};

use super::decode;
use super::query::Query;
use crate::connection::Connection;
use crate::database::Server;
use crate::error::{Blame, Error};
use crate::records::Records;

const READ_ONLY: &str = "READ ONLY";

/// Which of the keys' texts an error may not quote.
pub type SecretsOf = fn(Vec<String>) -> Secrets;
type Found<R> = Vec<Result<Option<R>, Fault>>;

pub struct Session<K, R> {
    server: Arc<Server>,
    text: String,
    secrets: SecretsOf,
    /// With the query as it was checked over this connection.
    open: Option<(Connection, Query)>,
    types: PhantomData<fn(K) -> R>,
}

pub struct Failed {
    pub blame: Blame,
    pub fault: Fault,
}

impl<K: Tuple + Sync, R: Tuple> Session<K, R> {
    pub fn new(server: Arc<Server>, text: String, secrets: SecretsOf) -> Self {
        Self { server, text, secrets, open: None, types: PhantomData }
    }

    /// Connects, and checks the query.
    pub async fn check(&mut self) -> Result<(), Fault> {
        self.recheck().await.map(drop).map_err(|error| Fault::new(self.in_place(&error.words())))
    }

    /// An outcome for each key, in order.
    pub async fn look_up(&mut self, keys: &[&K]) -> Result<Found<R>, Failed> {
        // A connection that died while idle is no outage.
        self.open.take_if(|(connection, _)| connection.is_closed());
        if self.open.is_none() {
            self.recheck().await.map_err(|error| self.failed(&error, Blame::Server, Vec::new()))?;
        }
        loop {
            let mut texts = Vec::new();
            let found = self.run(keys, &mut texts).await;
            let fails_a_tuple = match &found {
                Ok(found) => found.iter().any(Result::is_err),
                Err(error) => keys.len() == 1 && error.blame().is_on_a_row(),
            };
            // The cause may be a table that has changed.
            if fails_a_tuple
                && self
                    .recheck()
                    .await
                    .map_err(|error| self.failed(&error, Blame::Server, Vec::new()))?
            {
                continue;
            }
            return found.map_err(|error| self.failed(&error, error.blame(), texts));
        }
    }

    /// Connects if need be. Returns whether the query's types have changed.
    async fn recheck(&mut self) -> Result<bool, Error> {
        let (connection, old) = match self.open.take() {
            Some((connection, query)) => (connection, Some(query)),
            None => (Connection::open(&self.server).await?, None),
        };
        let check = self.server.in_time(async {
            connection.batch_execute(&self.server.begin(READ_ONLY)).await?;
            let query = Query::check::<K, R>(&connection, &self.text).await?;
            connection.batch_execute("COMMIT").await?;
            Ok(query)
        });
        let query = check.await?;
        let has_changed = old.is_some_and(|old| old != query);
        self.open = Some((connection, query));
        Ok(has_changed)
    }

    /// Adds what it sends of the keys to `texts`.
    async fn run(&self, keys: &[&K], texts: &mut Vec<String>) -> Result<Found<R>, Error> {
        let (connection, query) = self.open.as_ref().expect("it was checked");
        let mut records = Records::default();
        for key in keys {
            let parts = catch_panic(|| query.spell(*key).map_err(Fault::new));
            let parts = parts.map_err(|cause| Error::Row(format!("in its key: {cause}")))?;
            records.push(parts.iter().map(Option::as_ref));
            texts.extend(parts.into_iter().flatten());
        }
        // The three are sent together. After an error, the last rolls back.
        let begin = self.server.begin(READ_ONLY);
        let (begun, ended) = (connection.batch_execute(&begin), connection.batch_execute("COMMIT"));
        let rows = self.server.in_time(async {
            let (begun, rows, ended) = join3(begun, query.run(connection, &records), ended).await;
            begun?;
            rows.and_then(|rows| Ok(ended.map(|()| rows)?))
        });
        let mut found: Found<R> = keys.iter().map(|_| Ok(None)).collect();
        for row in rows.await? {
            let slot = &mut found[row.get::<_, i64>(0) as usize - 1];
            let decoded = match slot {
                Ok(None) => catch_panic(|| decode::row(&row, &query.columns).map_err(Fault::new)),
                _ => Err(Fault::new(
                    "its key has several rows; add ORDER BY and LIMIT 1, or aggregate them",
                )),
            };
            *slot = decoded
                .map(Some)
                .map_err(|cause| Fault::permanent(self.in_place(&cause.to_string())));
        }
        Ok(found)
    }

    fn failed(&mut self, error: &Error, blame: Blame, keys: Vec<String>) -> Failed {
        if !blame.is_on_a_row() {
            self.open = None;
        }
        let secrets = (self.secrets)(keys);
        Failed {
            blame,
            fault: blame.fault(self.in_place(&error.scrubbed(|part| secrets.scrub(part)))),
        }
    }

    fn in_place(&self, words: &str) -> String {
        format!("cannot look up in PostgreSQL at {}: {words}", self.server.address)
    }
}
