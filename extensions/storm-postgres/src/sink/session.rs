//! One task's connection, and the transaction that writes a batch.

use std::sync::Arc;

use storm_core::{Context, Fault, Tuple};
use storm_local::{Advance, Shard, WriteError};
use tokio_postgres::config::TargetSessionAttrs;

use super::commit::{Commit, LIFE, Outcome};
use super::conflict::{Duplicates, is_conflict};
use super::held::Held;
use super::markers::Markers;
use super::row::Rows;
use super::start::{is_field, start};
use super::table::{REVISION, Table};
use super::target::Target;
use super::{copy, diagnosis, redact, statement};
use crate::connection::Connection;
use crate::database::Server;
use crate::error::{Blame, Error};
use crate::shape::Shape;

/// A stricter level would check the table's revision as it was before the write had its lock.
const ISOLATION: &str = "ISOLATION LEVEL READ COMMITTED";

pub struct Session {
    server: Arc<Server>,
    target: Target,
    markers: Markers,
    connection: Option<Connection>,
    /// Of the server that was last connected to. See [`LIFE`].
    life: String,
    table: Table,
    /// Whether `table` was read before the latest outage.
    is_stale: bool,
    /// The table when the task began. A tuple that chooses its own fields is held to this.
    first_table: Table,
    /// With the rows that it left out. While it lasts, the same batch is offered again.
    commit: Option<(Commit, u64)>,
    ctx: Context,
}

/// What follows a transaction that was refused.
enum Next {
    Retry(Option<Duplicates>),
    /// With the field at fault, if that is known.
    GiveUp(Option<String>),
}

impl Session {
    pub async fn start<T: Tuple>(
        mut server: Server,
        target: Target,
        setup: Option<&str>,
        will_publish: bool,
        ctx: &Context,
    ) -> Result<Self, Fault> {
        // Of several hosts, the primary is chosen.
        server.config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        let markers = Markers::beside(&target);
        let begun = async {
            let (connection, life) = connect(&server, &target).await?;
            let started = server.in_time(async {
                connection.batch_execute(&server.begin(ISOLATION)).await?;
                let table = start::<T>(&connection, &target, setup).await?;
                if will_publish {
                    markers.provide(&connection).await?;
                }
                connection.batch_execute("COMMIT").await?;
                Ok(table)
            });
            let table = started.await?;
            Ok::<_, Error>((connection, life, table))
        };
        let begun = begun.await;
        let (connection, life, table) =
            begun.map_err(|error| Fault::new(in_place(&server, &target, &error.words())))?;
        Ok(Self {
            server: Arc::new(server),
            target,
            markers,
            connection: Some(connection),
            life,
            first_table: table.clone(),
            table,
            is_stale: false,
            commit: None,
            ctx: ctx.clone(),
        })
    }

    pub async fn marker(&mut self, shard: &Shard) -> Result<Option<Vec<u8>>, WriteError> {
        // The marker shows what came of it.
        self.commit = None;
        let read = async {
            self.begin().await?;
            let connection = self.connection.as_ref().expect("it has begun");
            let marker = self.server.in_time(self.markers.read(connection, shard)).await?;
            self.server.in_time(async { Ok(connection.batch_execute("COMMIT").await?) }).await?;
            Ok(marker)
        };
        read.await.map_err(|error| self.outage::<()>(&error, &[]))
    }

    pub async fn forget(&mut self, shard: &Shard) -> Result<(), Fault> {
        let removed = async {
            self.begin().await?;
            let connection = self.connection.as_ref().expect("it has begun");
            self.markers.remove(connection, shard).await?;
            Ok::<_, Error>(connection.batch_execute("COMMIT").await?)
        };
        removed.await.map_err(|error| Fault::new(error.words()))
    }

    /// Writes all of the tuples and advances any marker, or does none of that.
    pub async fn write<T: Tuple>(
        &mut self,
        tuples: &[Held<T>],
        advance: Option<Advance<'_>>,
    ) -> Result<(), WriteError> {
        let (server, mut duplicates, mut is_rechecked) = (self.server.clone(), None, false);
        loop {
            let Err(error) = self.transact(tuples, advance, duplicates.as_ref()).await else {
                return Ok(());
            };
            // With no connection, it was connecting or committing that failed, whatever the code.
            if !error.blame().is_on_a_row() || self.connection.is_none() {
                return Err(self.outage(&error, tuples));
            }
            match server.in_time(self.examine(&error, tuples, duplicates.is_none())).await {
                Ok(Next::Retry(leaving_out)) => duplicates = leaving_out,
                // The table may have been mended between the refusal and our look at it.
                Ok(Next::GiveUp(_))
                    if tuples.len() == 1
                        && !is_rechecked
                        && error.refusal().is_some_and(diagnosis::rests_on_catalogue) =>
                {
                    is_rechecked = true;
                }
                Ok(Next::GiveUp(field)) => return Err(self.refusal(&error, field, tuples)),
                Err(error) => return Err(self.outage(&error, tuples)),
            }
        }
    }

    async fn transact<T: Tuple>(
        &mut self,
        tuples: &[Held<T>],
        advance: Option<Advance<'_>>,
        duplicates: Option<&Duplicates>,
    ) -> Result<(), Error> {
        let server = self.server.clone();
        loop {
            if self.commit.is_none() {
                self.begin().await?;
                if let Some((advance, connection)) = advance.zip(self.connection.as_ref()) {
                    server.in_time(self.markers.advance(connection, advance)).await?;
                }
                let (id, left_out) = server.in_time(self.send(tuples, duplicates)).await?;
                let connection = self.connection.take().expect("it has begun");
                self.commit = Some((Commit::send(connection, id, self.life.clone()), left_out));
            }
            let (commit, left_out) = self.commit.as_mut().expect("it was sent");
            let (outcome, left_out) = (commit.outcome(&server).await?, *left_out);
            self.commit = None;
            match outcome {
                Outcome::Answered(connection, answer) => {
                    self.connection = Some(connection);
                    answer?;
                }
                Outcome::Committed => {}
                Outcome::InDoubt => continue,
            }
            self.count_duplicates(left_out, duplicates);
            return Ok(());
        }
    }

    /// Reconnects if need be, so that a connection which died while idle is no outage.
    async fn begin(&mut self) -> Result<(), Error> {
        let (server, begin) = (self.server.clone(), self.server.begin(ISOLATION));
        let begin = async |it: &Connection| {
            server.in_time(async { Ok(it.batch_execute(&begin).await?) }).await
        };
        if let Some(connection) = &self.connection
            && begin(connection).await.is_ok()
        {
            return Ok(());
        }
        begin(self.reconnect().await?).await
    }

    async fn reconnect(&mut self) -> Result<&Connection, Error> {
        (self.connection, self.is_stale) = (None, true);
        let (connection, life) = connect(&self.server, &self.target).await?;
        self.life = life;
        Ok(self.connection.insert(connection))
    }

    /// Returns the id of the transaction, and how many rows were left out.
    async fn send<T: Tuple>(
        &mut self,
        tuples: &[Held<T>],
        duplicates: Option<&Duplicates>,
    ) -> Result<(i64, u64), Error> {
        let (connection, target) = (self.connection.as_ref().expect("it has begun"), &self.target);
        if self.is_stale {
            (self.table, self.is_stale) = (Table::read(connection, &target.name()).await?, false);
        }
        let table = &self.table;
        let may_copy = table.takes_copy && target.key.is_none() && duplicates.is_none();
        let (mut rows, mut written) = (Rows::new(tuples, table, &self.first_table, target)?, 0);
        // One statement for each run of rows that have the same fields. A field that a row leaves
        // out then gets its column's default, not a null.
        while !rows.row.columns.is_empty() {
            // `COPY` would overwrite an identity that `INSERT` guards.
            if may_copy && !rows.row.columns.iter().any(|&at| table.columns[at].is_generated) {
                copy::copy(connection, &self.server, target, &mut rows).await?;
            } else {
                written += statement::insert(connection, target, duplicates, &mut rows).await?;
            }
        }
        let check = format!("SELECT txid_current(), ({REVISION})");
        let check = connection.ask_one(&check, &[&target.name()]).await?;
        if check.get::<_, &str>(1) != table.revision {
            return Err(Error::Outage("its columns have changed, so they are read again".into()));
        }
        Ok((check.get(0), duplicates.map_or(0, |_| (tuples.len() as u64).saturating_sub(written))))
    }

    fn count_duplicates(&self, count: u64, duplicates: Option<&Duplicates>) {
        if count == 0 {
            return;
        }
        self.ctx.counter("duplicates").add(count);
        if matches!(duplicates, Some(Duplicates::SameKey)) && !self.target.skips_duplicates {
            self.ctx.report_error(format_args!(
                "{count} rows whose keys are in {} were taken for replays, unchecked; grant SELECT \
                 so that they can be compared, or call `skip_duplicates`",
                self.target.name()
            ));
        }
    }

    /// Rolls back, and finds out whether a row is really at fault.
    async fn examine<T: Tuple>(
        &mut self,
        error: &Error,
        tuples: &[Held<T>],
        is_first_try: bool,
    ) -> Result<Next, Error> {
        if !self.connection.as_ref().expect("it has answered").roll_back().await {
            self.reconnect().await?;
        }
        let (connection, name) =
            (self.connection.as_ref().expect("it is open"), self.target.name());
        let is_alone = tuples.len() == 1;
        if is_alone {
            let old = std::mem::replace(&mut self.table, Table::read(connection, &name).await?);
            if old != self.table {
                return Ok(Next::Retry(None));
            }
        }
        let Some(said) = error.refusal() else { return Ok(Next::GiveUp(None)) };
        let first = Rows::new(tuples, &self.table, &self.first_table, &self.target)?.row;
        let is_field = |name: &str| is_field::<T>(name) || first.has_column(name);
        if is_conflict(said)
            && is_first_try
            && let Some(them) = Duplicates::behind(said, connection, &self.target, is_field).await?
        {
            return Ok(Next::Retry(Some(them)));
        } else if !is_alone {
            return Ok(Next::GiveUp(None));
        }
        let chooses_fields = !matches!(Shape::of::<T>(), Shape::Struct(_));
        let could_fill = |name: &str| {
            is_field(name) || (chooses_fields && self.first_table.required().any(|it| it == name))
        };
        diagnosis::check_table(said, connection, &name, &self.table, could_fill).await?;
        Ok(Next::GiveUp(diagnosis::bad_field(said, connection, &first).await.map(str::to_owned)))
    }

    /// The next try connects again, which after a failover finds the new primary.
    fn outage<T: Tuple>(&mut self, error: &Error, tuples: &[Held<T>]) -> WriteError {
        self.connection = None;
        let words = in_place(&self.server, &self.target, &redact::words(error, tuples));
        match error.blame() {
            Blame::Slowness if self.commit.is_none() => {
                WriteError::TooSlow(Fault::transient(words))
            }
            _ => WriteError::Outage(Fault::transient(words)),
        }
    }

    fn refusal<T: Tuple>(
        &self,
        error: &Error,
        field: Option<String>,
        tuples: &[Held<T>],
    ) -> WriteError {
        if tuples.len() > 1 {
            return WriteError::Refused(Fault::new("one of the batch's rows is refused"));
        }
        let field = field.map(|name| format!("in `{name}`: ")).unwrap_or_default();
        let mut words = field + &redact::words(error, tuples);
        if error.refusal().is_some_and(is_conflict) && self.target.key.is_none() {
            words += ", or say which row to keep with `upsert` or `skip_duplicates`";
        }
        WriteError::Refused(error.blame().fault(in_place(&self.server, &self.target, &words)))
    }
}

/// Returns the server's [`LIFE`] too.
async fn connect(server: &Server, target: &Target) -> Result<(Connection, String), Error> {
    let connection = Connection::open(server).await?;
    let greet = async {
        copy::end_stalled(&connection, server, target).await;
        Ok(connection.ask_one(LIFE, &[]).await?.get(0))
    };
    let life = server.in_time(greet).await?;
    Ok((connection, life))
}

fn in_place(server: &Server, target: &Target, words: &str) -> String {
    format!("cannot write to {} in PostgreSQL at {}: {words}", target.name(), server.address)
}
