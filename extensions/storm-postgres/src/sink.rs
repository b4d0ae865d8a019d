use std::time::Duration;

use storm_core::{Blocking, Bolt, Context, Execute, Fault, Input, Source, Tuple};
use storm_local::Batched;

use crate::table::{Table, Target};
use crate::writer::{Job, Writer};
use crate::{Postgres, row};

type Batches<T> = Batched<T, Box<dyn FnMut(&[T]) -> Result<(), Fault> + Send>>;

/// Writes tuples to a table in batches, and acks each after its commit.
///
/// A tuple's fields go to the columns of the same names, as serde gives them. A row that the server
/// refuses fails alone. While the server is away, tuples fail as [transient](Fault::transient).
///
/// ```
/// # use storm_postgres::{Postgres, PostgresSink};
/// #[storm_macros::tuple]
/// struct Stock { item: String, count: u32, revision: u64 }
///
/// let database = Postgres::new("postgres://shop@localhost/shop");
/// let sink = PostgresSink::<Stock>::upsert(&database, "stock", ["item"]).version("revision");
/// ```
pub struct PostgresSink<T> {
    plan: Plan,
    /// Present from `prepare` to `cleanup`.
    batches: Option<Batches<T>>,
}

#[derive(Clone)]
struct Plan {
    database: Postgres,
    target: Target,
    setup: Option<String>,
    max_size: usize,
    max_age: Duration,
}

impl<T: Tuple> PostgresSink<T> {
    /// Adds a row for each tuple, and another for each replay of it. `table` is one name, taken
    /// exactly as it is written.
    pub fn insert(database: &Postgres, table: &str) -> Self {
        let plan = Plan {
            database: database.clone(),
            target: Target { schema: None, table: table.to_owned(), key: None, version: None },
            setup: None,
            max_size: 1_000,
            max_age: Duration::from_millis(100),
        };
        Self { plan, batches: None }
    }

    /// Adds a row, or overwrites the one with the same `key`: the columns of a unique index.
    pub fn upsert<'a>(
        database: &Postgres,
        table: &str,
        key: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let mut sink = Self::insert(database, table);
        sink.plan.target.key = Some(key.into_iter().map(str::to_owned).collect());
        sink
    }

    /// Has an upsert overwrite a row only if this column is greater in the new one. So a replay
    /// never undoes a later change.
    #[must_use]
    pub fn version(mut self, column: &str) -> Self {
        self.plan.target.version = Some(column.to_owned());
        self
    }

    /// The table's schema, if the search path does not find it.
    #[must_use]
    pub fn schema(mut self, schema: &str) -> Self {
        self.plan.target.schema = Some(schema.to_owned());
        self
    }

    /// SQL that each task runs as it starts, such as `CREATE TABLE IF NOT EXISTS`. Tasks take turns,
    /// even across processes.
    #[must_use]
    pub fn setup(mut self, sql: &str) -> Self {
        self.plan.setup = Some(sql.to_owned());
        self
    }

    /// A batch is written at `max_size` tuples (1,000), or before it is `max_age` old (100 ms).
    #[must_use]
    pub fn batch(mut self, max_size: usize, max_age: Duration) -> Self {
        (self.plan.max_size, self.plan.max_age) = (max_size, max_age);
        self
    }

    fn batches(&mut self) -> &mut Batches<T> {
        self.batches.as_mut().expect("prepared")
    }
}

impl<T> Clone for PostgresSink<T> {
    fn clone(&self) -> Self {
        Self { plan: self.plan.clone(), batches: None }
    }
}

impl<T: Tuple> Bolt for PostgresSink<T> {
    type Outputs = ();
    type Mode = Blocking;

    fn prepare(&mut self, _: &Context) -> Result<(), Fault> {
        let Plan { database, target, setup, max_size, max_age } = self.plan.clone();
        target.check()?;
        let table = Table { target, fixed_fields: row::fixed_fields::<T>(), columns: [].into() };
        let writer = Writer::spawn(database.server()?, table)?;
        writer.perform(Job::Start(setup))?;
        let write = move |tuples: &[T]| {
            writer.perform(Job::Write(tuples.iter().map(row::of).collect::<Result<_, _>>()?))
        };
        self.batches = Some(Batched::new(max_size, max_age, Box::new(write)));
        Ok(())
    }

    fn tick_period(&self) -> Option<Duration> {
        self.batches.as_ref()?.tick_period()
    }

    fn tick(&mut self, out: &mut (), ctx: &Context) -> Result<(), Fault> {
        self.batches().tick(out, ctx)
    }

    fn flush(&mut self, out: &mut (), ctx: &Context) -> Result<(), Fault> {
        self.batches().flush(out, ctx)
    }

    fn cleanup(&mut self, _: &Context) -> Result<(), Fault> {
        self.batches = None;
        Ok(())
    }
}

impl<T: Tuple> Execute<T> for PostgresSink<T> {
    fn execute(
        &mut self,
        input: Input<'_, T>,
        out: &mut (),
        source: &Source,
        ctx: &Context,
    ) -> Result<(), Fault> {
        self.batches().execute(input, out, source, ctx)
    }
}
