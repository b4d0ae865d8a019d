//! The table in which exactly-once sinks say how far they have come. It has a row for each shard,
//! which changes in the same transaction as the sink's own table.

use storm_local::{Advance, Shard};
use tokio_postgres::types::{ToSql, Type};

use super::start::take_turn;
use super::target::Target;
use crate::connection::Connection;
use crate::error::Error;

const TABLE: &str = "storm_markers";
const COLUMNS: &str =
    "shard text PRIMARY KEY, marker bytea NOT NULL, updated timestamptz NOT NULL DEFAULT now()";
/// The checkpoint forgets rows once they are committed, so that must survive a crash of the server.
const INSIST_ON_FLUSH: &str = "CASE WHEN current_setting('synchronous_commit') = 'off' \
    THEN set_config('synchronous_commit', 'local', true) END";

pub struct Markers {
    /// As SQL.
    name: String,
}

impl Markers {
    pub fn beside(target: &Target) -> Self {
        Self { name: Target { table: TABLE.into(), ..target.clone() }.name() }
    }

    /// Makes the table if there is none, and checks that it can be used. Runs within a transaction.
    pub async fn provide(&self, connection: &Connection) -> Result<(), Error> {
        let name = &self.name;
        let provided = async {
            // Even with `IF NOT EXISTS`, making it takes a right that using it does not.
            if connection.ask_one("SELECT to_regclass($1) IS NULL", &[name]).await?.get(0) {
                take_turn(connection, &format!("CREATE TABLE IF NOT EXISTS {name} ({COLUMNS})"))
                    .await?;
            }
            let trial = format!(
                "EXPLAIN INSERT INTO {name} AS stored (shard, marker) VALUES ('', '') \
                 ON CONFLICT (shard) DO UPDATE SET marker = stored.marker, updated = now()"
            );
            Ok(connection.batch_execute(&trial).await?)
        };
        provided.await.map_err(|error| self.explain(error))
    }

    /// It updates the row, so as to wait for a commit that is under way, and for any synchronous
    /// standby. Runs within a transaction.
    pub async fn read(
        &self,
        connection: &Connection,
        shard: &Shard,
    ) -> Result<Option<Vec<u8>>, Error> {
        let sql = format!(
            "UPDATE {} SET updated = now() WHERE shard = $1 RETURNING marker, {INSIST_ON_FLUSH}",
            self.name
        );
        let rows = connection.ask(&sql, &[&shard.to_string()]).await;
        Ok(rows.map_err(|error| self.explain(error))?.first().map(|row| row.get(0)))
    }

    /// Comes first in its transaction, so that one which is repeated fails before any row can.
    pub async fn advance(
        &self,
        connection: &Connection,
        advance: Advance<'_>,
    ) -> Result<(), Error> {
        let (name, shard) = (&self.name, advance.shard.to_string());
        let mut parameters: Vec<(&(dyn ToSql + Sync), _)> =
            vec![(&shard, Type::TEXT), (&advance.to, Type::BYTEA)];
        let change = match &advance.from {
            None => {
                format!("INSERT INTO {name} (shard, marker) VALUES ($1, $2) ON CONFLICT DO NOTHING")
            }
            Some(from) => {
                parameters.push((from, Type::BYTEA));
                format!(
                    "UPDATE {name} SET marker = $2, updated = now() WHERE shard = $1 AND marker = $3"
                )
            }
        };
        let sql = format!("{change} RETURNING {INSIST_ON_FLUSH}");
        let rows = connection.query_typed(&sql, &parameters).await;
        if rows.map_err(|error| self.explain(error.into()))?.is_empty() {
            return Err(Error::Outage(format!(
                "its row in {name} has changed, so it is read again"
            )));
        }
        Ok(())
    }

    pub async fn remove(&self, connection: &Connection, shard: &Shard) -> Result<(), Error> {
        let sql = format!("DELETE FROM {} WHERE shard = $1", self.name);
        connection.ask(&sql, &[&shard.to_string()]).await.map(drop)
    }

    /// No tuple is to blame for what the server says of this table.
    fn explain(&self, error: Error) -> Error {
        let name = &self.name;
        match error.refusal() {
            Some(said) if said.code().code().starts_with("42") => Error::Outage(format!(
                "to write exactly once it needs the table {name}: {}; have the schema's owner run \
                 `CREATE TABLE IF NOT EXISTS {name} ({COLUMNS})` and `GRANT SELECT, INSERT, UPDATE, \
                 DELETE ON {name}` to this user, or call `at_least_once`",
                said.message()
            )),
            _ if error.blame().is_on_a_row() => Error::Outage(error.words()),
            _ => error,
        }
    }
}
