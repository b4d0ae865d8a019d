//! ```text
//! topic `orders` ──> enrich ──> table `orders`
//!        └── dead letters ────> topic `orders.dead`
//! ```

use storm_core::prelude::*;
use storm_kafka::{Kafka, KafkaSink, KafkaSpout, Record};
use storm_macros::{bolt, topology, tuple};
use storm_postgres::{Postgres, PostgresSink};

const TABLE: &str = "
    CREATE TABLE IF NOT EXISTS orders
        (id bigint PRIMARY KEY, customer text NOT NULL, cents bigint NOT NULL);
    ALTER TABLE orders
        ADD IF NOT EXISTS size text, ADD IF NOT EXISTS points bigint,
        ADD IF NOT EXISTS version bigint[]";

#[tuple]
struct Order {
    id: i64,
    customer: String,
    cents: i64,
}

#[tuple]
struct Event {
    order: Order,
    /// The record's timestamp, then its offset. Being the same on a replay, it keeps an old event
    /// from overwriting a newer one.
    version: (i64, i64),
}

#[tuple]
struct Row {
    id: i64,
    customer: String,
    cents: i64,
    size: String,
    points: i64,
    version: (i64, i64),
}

fn decode(record: &Record) -> Result<Option<Event>, Fault> {
    let version = (record.timestamp.unwrap_or(0), record.offset);
    Ok(record.json()?.map(|order| Event { order, version }))
}

#[derive(Clone)]
struct Enrich;

#[bolt]
impl Enrich {
    fn execute(&mut self, event: Event, out: &mut Out<Row>) {
        let Event { order: Order { id, customer, cents }, version } = event;
        let size = match cents {
            ..0 => "refund",
            0..1_000 => "small",
            1_000..10_000 => "medium",
            10_000.. => "large",
        };
        out.emit(Row { id, customer, cents, size: size.into(), points: cents / 100, version });
    }
}

pub fn build(kafka: &Kafka, group: &str, is_bounded: bool, database: &Postgres) -> Topology {
    // After a crash, the group waits this long before it gives the partitions to another process.
    let consumer = kafka.clone().set("session.timeout.ms", "10000");
    let source = KafkaSpout::new(&consumer, "orders", group, decode).with_headers();
    let table = PostgresSink::upsert(database, "orders", ["id"]).version("version").setup(TABLE);
    topology! {
        spout orders = if is_bounded { source.bounded() } else { source };
        bolt enrich = Enrich;
        bolt store(executors = 2) = table;
        bolt dead = KafkaSink::dead_letters(kafka, "orders.dead");

        orders => enrich by shuffle;
        // The two connections then never wait for one row's lock.
        enrich => store by fields(id);
        orders.dead_letters => dead by shuffle;
    }
}
