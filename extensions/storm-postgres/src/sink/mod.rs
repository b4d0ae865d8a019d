//! The sink. A batch is one transaction: `session` runs it, `row` and `cell` encode its tuples, and
//! `copy` or `statement` sends them.

mod cell;
mod commit;
mod conflict;
mod copy;
mod diagnosis;
mod held;
mod markers;
mod redact;
mod row;
mod session;
mod start;
mod statement;
mod table;
mod target;
mod visit;
mod writer;

use std::time::Duration;

use storm_core::Tuple;
use storm_local::Sink;

use self::target::Target;
use self::writer::TableWriter;
use crate::Postgres;

/// Each transaction costs a few round trips and a flush to disk, in which `COPY` could write
/// thousands of small rows.
const INSERT_BATCH: usize = 100_000;
/// An upsert locks rows that others may want, so its transactions are short.
const UPSERT_BATCH: usize = 1_000;
/// A checkpoint's output is all at hand, and a larger batch has more rows of one key to leave out.
const PUBLISHED_UPSERT_BATCH: usize = 10_000;
const BATCH_AGE: Duration = Duration::from_millis(100);

/// Writes tuples to a table in batches, and acks each after its commit.
///
/// A tuple's fields go to the columns of the same names, as serde gives them. A row that the server
/// refuses fails alone. While the server or the table is at fault, the sink holds its tuples.
///
/// In a stateful topology it writes each tuple exactly once, when the checkpoint after it is
/// complete. For that it keeps a row for each task in the table `storm_markers`, which it makes.
///
/// ```
/// # use storm_postgres::{Postgres, PostgresSink};
/// #[storm_macros::tuple]
/// struct Stock { item: String, count: u32, revision: u64 }
///
/// let database = Postgres::new("postgres://shop@localhost/shop");
/// let sink = PostgresSink::<Stock>::upsert(&database, "stock", ["item"]).version("revision");
/// ```
#[must_use]
pub struct PostgresSink<T: Tuple> {
    sink: Sink<TableWriter<T>>,
}

impl<T: Tuple> PostgresSink<T> {
    /// Adds a row for each tuple. If the table has a key, a row that is there already is not added
    /// again, and another row with its key is refused. `table` is one name, taken exactly as it is
    /// written.
    pub fn insert(database: &Postgres, table: &str) -> Self {
        let target = Target { table: table.to_owned(), ..Target::default() };
        Self {
            sink: Sink::publishing(TableWriter::new(database.clone(), target))
                .batch(INSERT_BATCH, BATCH_AGE),
        }
    }

    /// Adds a row, or overwrites the one with the same `key`: the columns of a unique index.
    pub fn upsert<'a>(
        database: &Postgres,
        table: &str,
        key: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let mut sink = Self::insert(database, table).batch(UPSERT_BATCH, BATCH_AGE);
        let writer = sink.sink.writer_mut();
        writer.target.key = Some(key.into_iter().map(str::to_owned).collect());
        writer.published_batch = Some(PUBLISHED_UPSERT_BATCH);
        sink
    }

    /// Has an upsert overwrite a row only if this column is greater in the new one. So a replay
    /// never undoes a later change.
    pub fn version(mut self, column: &str) -> Self {
        self.sink.writer_mut().target.version = Some(column.to_owned());
        self
    }

    /// The table's schema, if the search path does not find it.
    pub fn schema(mut self, schema: &str) -> Self {
        self.sink.writer_mut().target.schema = Some(schema.to_owned());
        self
    }

    /// SQL that each task runs as it starts, such as `CREATE TABLE IF NOT EXISTS`. Tasks take turns,
    /// even across processes.
    pub fn setup(mut self, sql: &str) -> Self {
        self.sink.writer_mut().setup = Some(sql.to_owned());
        self
    }

    /// Has an insert leave out any row whose key is taken, even if the stored row differs.
    pub fn skip_duplicates(mut self) -> Self {
        self.sink.writer_mut().target.skips_duplicates = true;
        self
    }

    /// In a stateful topology, writes without waiting for a checkpoint, and keeps no markers. After
    /// a crash, it writes again what it had written since the last.
    pub fn at_least_once(self) -> Self {
        Self { sink: self.sink.at_least_once() }
    }

    /// A batch is written at `max_size` tuples (100,000 for an insert, 1,000 for an upsert, or
    /// 10,000 if that is exactly once), or before it is `max_age` old (100 ms).
    pub fn batch(mut self, max_size: usize, max_age: Duration) -> Self {
        self.sink.writer_mut().published_batch = None;
        Self { sink: self.sink.batch(max_size, max_age) }
    }
}

impl<T: Tuple> Clone for PostgresSink<T> {
    fn clone(&self) -> Self {
        Self { sink: self.sink.clone() }
    }
}

storm_local::forward_to_sink!(PostgresSink<T>);
