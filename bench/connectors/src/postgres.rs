//! The PostgreSQL sink beside `COPY`, and the lookup beside a query per tuple. It needs the server of
//! `servers/postgres`.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use futures_util::SinkExt;
use storm_core::prelude::*;
use storm_local::Reliable;
use storm_macros::{bolt, topology, tuple};
use storm_postgres::{Postgres, PostgresLookup, PostgresSink};
use tokio::runtime::Runtime;
use tokio_postgres::{Client, NoTls, Statement};

use crate::exactly_once::{self, Mode};
use crate::harness::{Bench, Case, run_timed};

/// Bytes of `COPY` data in one message.
const CHUNK: usize = 64 << 10;
const CUSTOMERS: i64 = 100_000;
const LOOKUP: &str = "SELECT name FROM customers WHERE id = $1";

#[tuple]
struct Event {
    id: i64,
    amount: f64,
    text: String,
}

struct Database {
    url: String,
    runtime: Runtime,
}

pub fn run(bench: &Bench) -> Result<()> {
    let url = std::env::var("POSTGRES_URL").context("run this under servers/postgres")?;
    let database = Database { url: url + "?sslmode=disable", runtime: Runtime::new()? };
    inserts(bench, &database, "32 bytes", 16, 2_000_000)?;
    inserts(bench, &database, "1 KB", 1_000, 150_000)?;
    upserts(bench, &database, 1_000_000)?;
    lookups(bench, &database, 200_000)
}

fn inserts(
    bench: &Bench,
    database: &Database,
    size: &str,
    letters: usize,
    count: i64,
) -> Result<()> {
    let text: &str = "abcdefghijklmnop".chars().cycle().take(letters).collect::<String>().leak();
    let into_new_table = |write: &dyn Fn() -> Result<Duration>| {
        database.execute("DROP TABLE IF EXISTS events")?;
        database
            .execute("CREATE TABLE events (id bigint, amount float8, text text); CHECKPOINT")?;
        let time = write()?;
        let sum = database.number("SELECT sum(id)::bigint FROM events")?;
        ensure!(sum == count * (count - 1) / 2, "the sum is wrong");
        Ok(time)
    };
    let copy = || database.runtime.block_on(time_copy(&database.url, text, count));
    let insert = || {
        let events = (0..count).map(move |id| Event { id, amount: id as f64, text: text.into() });
        let topology = topology! {
            spout source = Reliable::iter(events);
            bolt sink = PostgresSink::<Event>::insert(&Postgres::new(&database.url), "events");
            source => sink by shuffle;
        };
        Ok(run_timed(topology)?.1)
    };
    let cases = vec![
        Case::new("one binary `COPY`", || into_new_table(&copy)),
        Case::new("`insert`", || into_new_table(&insert)).target(0.7),
    ];
    bench.compare(&format!("Inserts, {size}"), count as u64, cases)?;

    let with_state = |mode| {
        let sink = PostgresSink::<Event>::insert(&Postgres::new(&database.url), "events");
        let event = move |id| Event { id: id as i64, amount: id as f64, text: text.into() };
        into_new_table(&|| exactly_once::time(mode, count as u64, event, in_mode(&sink, mode)))
    };
    let cases = exactly_once::cases(&with_state);
    bench.compare(&format!("With state, inserts, {size}"), count as u64, cases)
}

/// Running totals: each of 1,000 keys is overwritten in turn.
fn upserts(bench: &Bench, database: &Database, count: u64) -> Result<()> {
    let with_state = |mode| {
        database.execute(
            "DROP TABLE IF EXISTS totals; \
             CREATE TABLE totals (id bigint PRIMARY KEY, amount float8, text text)",
        )?;
        let sink = PostgresSink::<Event>::upsert(&Postgres::new(&database.url), "totals", ["id"]);
        let total = |n| Event { id: n as i64 % 1_000, amount: (n / 1_000) as f64, text: "".into() };
        let time = exactly_once::time(mode, count, total, in_mode(&sink, mode))?;
        let sum = database.number("SELECT sum(amount + 1)::bigint FROM totals")?;
        ensure!(sum == count as i64, "the sum is wrong");
        Ok(time)
    };
    bench.compare("With state, upserts", count, exactly_once::cases(&with_state))
}

fn in_mode(sink: &PostgresSink<Event>, mode: Mode) -> PostgresSink<Event> {
    if mode == Mode::AtLeastOnce { sink.clone().at_least_once() } else { sink.clone() }
}

/// All the rows in one statement and one transaction, encoded by hand with no allocation per row.
async fn time_copy(url: &str, text: &str, count: i64) -> Result<Duration> {
    let began = Instant::now();
    let client = connect(url).await?;
    let mut copy = pin!(client.copy_in("COPY events FROM STDIN (FORMAT binary)").await?);
    let mut chunk = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0".to_vec();
    for id in 0..count {
        chunk.extend(3_i16.to_be_bytes());
        for value in [&id.to_be_bytes(), &(id as f64).to_be_bytes(), text.as_bytes()] {
            chunk.extend((value.len() as i32).to_be_bytes());
            chunk.extend_from_slice(value);
        }
        if chunk.len() >= CHUNK {
            let full = std::mem::replace(&mut chunk, Vec::with_capacity(2 * CHUNK));
            copy.feed(std::io::Cursor::new(full)).await?;
        }
    }
    chunk.extend((-1_i16).to_be_bytes());
    copy.feed(std::io::Cursor::new(chunk)).await?;
    copy.finish().await?;
    Ok(began.elapsed())
}

fn lookups(bench: &Bench, database: &Database, count: i64) -> Result<()> {
    database.execute(&format!(
        "DROP TABLE IF EXISTS customers; CREATE TABLE customers (id bigint PRIMARY KEY, name text); \
         INSERT INTO customers SELECT id, 'customer ' || id FROM generate_series(0, {CUSTOMERS} - 1) id; \
         ANALYZE customers"
    ))?;
    let per_tuple = |keys: Reliable<i64>, check: Check| {
        let query = QueryPerTuple { url: database.url.clone(), connections: Vec::new() };
        topology! {
            spout keys = keys;
            bolt query(concurrency = 1_024) = query;
            bolt check = check;
            keys => query by shuffle;
            query => check by shuffle;
        }
    };
    let batched = |cache: usize| {
        let lookup =
            PostgresLookup::<_, _, String>::new(&Postgres::new(&database.url), LOOKUP, i64::clone);
        move |keys: Reliable<i64>, check: Check| {
            topology! {
                spout keys = keys;
                bolt lookup = lookup.cache(cache, Duration::from_secs(60));
                bolt check = check;
                keys => lookup by shuffle;
                lookup => check by shuffle;
            }
        }
    };
    let cases = vec![
        Case::new("a query per tuple", || time_lookup(per_tuple, count)),
        Case::new("`PostgresLookup`", || time_lookup(batched(0), count)),
        Case::new("`PostgresLookup`, with a cache", || time_lookup(batched(10_000), count)),
    ];
    bench.compare("Lookups", count as u64, cases)
}

/// Nine tuples in ten have one of 1,000 keys, and the rest have any.
fn time_lookup(
    topology: impl FnOnce(Reliable<i64>, Check) -> Topology,
    count: i64,
) -> Result<Duration> {
    let keys = (0..count).map(|n| n * 7_919 % if n % 10 == 0 { CUSTOMERS - 1 } else { 1_000 });
    let right = Arc::<AtomicU64>::default();
    let topology = topology(Reliable::iter(keys), Check(right.clone()));
    let (_, time) = run_timed(topology)?;
    ensure!(right.load(Relaxed) == count as u64, "some rows are wrong");
    Ok(time)
}

/// A prepared statement, pipelined over as many connections as the lookup has.
#[derive(Clone)]
struct QueryPerTuple {
    url: String,
    connections: Vec<(Arc<Client>, Statement)>,
}

#[bolt]
impl QueryPerTuple {
    async fn prepare(&mut self) -> Result<()> {
        for _ in 0..2 {
            let client = connect(&self.url).await?;
            let statement = client.prepare(LOOKUP).await?;
            self.connections.push((Arc::new(client), statement));
        }
        Ok(())
    }

    async fn execute(&self, id: i64, out: &mut Out<(i64, Option<String>)>) -> Result<()> {
        let (client, statement) = &self.connections[id as usize % self.connections.len()];
        out.emit((id, client.query_opt(statement, &[&id]).await?.map(|row| row.get(0))));
        Ok(())
    }
}

#[derive(Clone)]
struct Check(Arc<AtomicU64>);

#[bolt]
impl Check {
    fn execute(&mut self, found: (i64, Option<String>)) {
        let id = found.1.and_then(|name| name.strip_prefix("customer ")?.parse().ok());
        self.0.fetch_add((id == Some(found.0)).into(), Relaxed);
    }
}

impl Database {
    fn number(&self, sql: &str) -> Result<i64> {
        self.runtime
            .block_on(async { Ok(connect(&self.url).await?.query_one(sql, &[]).await?.get(0)) })
    }

    fn execute(&self, sql: &str) -> Result<()> {
        self.runtime.block_on(async { Ok(connect(&self.url).await?.batch_execute(sql).await?) })
    }
}

async fn connect(url: &str) -> Result<Client> {
    let (client, driver) = tokio_postgres::connect(url, NoTls).await?;
    tokio::spawn(driver);
    Ok(client)
}
