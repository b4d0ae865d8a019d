//! One task's connection, on a thread of its own: the driver is async, and the task may be called
//! from inside another runtime.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use storm_core::Fault;
use storm_local::RetryPolicy;
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use crate::database::Server;
use crate::faults;
use crate::row::Row;
use crate::table::{COLUMNS, Column, Table};

/// Between attempts in an outage. The task waits meanwhile, which is the backpressure, so the
/// longest is short enough not to hold up a kill.
const PAUSES: (Duration, Duration) = (Duration::from_millis(10), Duration::from_millis(500));
/// The advisory lock that lets one task at a time run its setup: "storm" in ASCII.
const SETUP_LOCK: i64 = 0x73_74_6f_72_6d;

pub enum Job {
    /// Runs the user's setup, and checks that rows could be written.
    Start(Option<String>),
    Write(Vec<Row>),
}

pub struct Writer {
    jobs: mpsc::Sender<Job>,
    outcomes: mpsc::Receiver<Result<(), Fault>>,
}

impl Writer {
    /// The thread ends, and disconnects, when this is dropped.
    pub fn spawn(server: Server, table: Table) -> Result<Self, Fault> {
        let ((jobs, inbox), (outbox, outcomes)) = (mpsc::channel(), mpsc::channel());
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let mut session = Session { server, table, connection: None, failures: 0 };
        thread::Builder::new().name("postgres-writer".into()).spawn(move || {
            let _ = inbox.iter().try_for_each(|job| outbox.send(session.perform(job, &runtime)));
            // Lets the driver say goodbye.
            drop(session);
            runtime.block_on(tokio::task::yield_now());
        })?;
        Ok(Self { jobs, outcomes })
    }

    /// Does all of the job, or none of it.
    pub fn perform(&self, job: Job) -> Result<(), Fault> {
        self.jobs.send(job)?;
        self.outcomes.recv()?
    }
}

struct Session {
    server: Server,
    table: Table,
    connection: Option<Connection>,
    /// Transient failures in a row.
    failures: u32,
}

struct Connection {
    client: Client,
    driver: tokio::task::AbortHandle,
}

impl Session {
    fn perform(&mut self, job: Job, runtime: &Runtime) -> Result<(), Fault> {
        if self.failures > 0 {
            let policy = RetryPolicy::default().back_off(PAUSES.0, PAUSES.1);
            thread::sleep(policy.pause_after(self.failures));
        }
        let timeout = self.server.timeout;
        let outcome = runtime.block_on(async {
            let outcome = tokio::time::timeout(timeout, self.transact(job)).await;
            let outcome = outcome.unwrap_or_else(|_| {
                Err(Fault::transient(format_args!(
                    "no answer in {timeout:?}; check the server and its locks, or raise \
                     `Postgres::timeout`"
                )))
            });
            // Closing the socket rolls back, even if the server has stopped answering.
            if outcome.as_ref().is_err_and(Fault::is_transient)
                && let Some(connection) = self.connection.take()
            {
                connection.driver.abort();
                tokio::task::yield_now().await;
            }
            outcome
        });
        let is_outage = outcome.as_ref().is_err_and(Fault::is_transient);
        self.failures = if is_outage { self.failures.saturating_add(1) } else { 0 };
        outcome.map_err(|fault| self.in_place(&fault))
    }

    /// A write that was given up on is never committed, so it cannot land after a later one.
    async fn transact(&mut self, job: Job) -> Result<(), Fault> {
        self.begin().await?;
        let (client, table) = (&self.connection.as_ref().expect("begun").client, &mut self.table);
        let outcome = match job {
            Job::Start(setup) => start(client, table, setup).await,
            Job::Write(rows) => write(client, table, rows).await,
        };
        let end = if outcome.is_ok() { "COMMIT" } else { "ROLLBACK" };
        let ended = client.batch_execute(end).await.map_err(faults::of);
        outcome.and(ended)
    }

    /// Reconnects if need be, so that a connection which died while idle fails no tuple.
    async fn begin(&mut self) -> Result<(), Fault> {
        // Frees the server of a statement that this side has stopped waiting for.
        let limit = self.server.timeout.as_millis();
        let begin = format!("BEGIN; SET LOCAL statement_timeout = {limit}");
        if let Some(connection) = &self.connection
            && connection.client.batch_execute(&begin).await.is_ok()
        {
            return Ok(());
        }
        self.connection = None;
        self.table.columns.clear();
        let connected = self.server.config.connect(self.server.tls.clone()).await;
        let (client, driver) = connected.map_err(|error| Fault::transient(faults::of(error)))?;
        let connection = Connection { client, driver: tokio::spawn(driver).abort_handle() };
        self.connection.insert(connection).client.batch_execute(&begin).await.map_err(faults::of)
    }

    fn in_place(&self, fault: &Fault) -> Fault {
        let (table, address) = (self.table.target.name(), &self.server.address);
        let words = format!("cannot write to {table} in PostgreSQL at {address}: {fault}");
        match fault {
            _ if fault.is_transient() => Fault::transient(words),
            _ if fault.is_permanent() => Fault::permanent(words),
            _ => Fault::new(words),
        }
    }
}

async fn start(client: &Client, table: &mut Table, setup: Option<String>) -> Result<(), Fault> {
    if let Some(setup) = setup {
        let locked = format!("SELECT pg_advisory_xact_lock({SETUP_LOCK}); {setup}");
        let blame = |error| Fault::new(format_args!("its `setup` failed: {}", faults::of(error)));
        client.batch_execute(&locked).await.map_err(blame)?;
    }
    read_columns(client, table).await?;
    let mut fields = table.fixed_fields.clone().unwrap_or_default();
    fields.extend(table.target.required());
    fields.sort_unstable();
    fields.dedup();
    if fields.is_empty() {
        return Ok(());
    }
    // Planning finds a missing privilege or unique index, and fires no trigger.
    let plan = format!("EXPLAIN {}", table.sql(fields.into_iter())?);
    client.query_typed(&plan, &[(&"[]", Type::TEXT)]).await.map(drop).map_err(faults::of)
}

async fn write(client: &Client, table: &mut Table, mut rows: Vec<Row>) -> Result<(), Fault> {
    if table.columns.is_empty() {
        read_columns(client, table).await?;
    }
    // Unnamed statements keep nothing on the server, so they pass through a connection pooler.
    for statement in table.statements(&mut rows)? {
        let rows = [(&statement.rows as _, Type::TEXT)];
        client.query_typed(&statement.sql, &rows).await.map_err(faults::of)?;
    }
    Ok(())
}

async fn read_columns(client: &Client, table: &mut Table) -> Result<(), Fault> {
    let name = table.target.name();
    let found = client.query_typed(COLUMNS, &[(&name, Type::TEXT)]).await.map_err(faults::of)?;
    let column = |row: &tokio_postgres::Row| Column { type_name: row.get(1), is_bytea: row.get(2) };
    table.columns = found.iter().map(|row| (row.get(0), column(row))).collect();
    Ok(())
}
