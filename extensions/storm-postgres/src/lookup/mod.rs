//! The lookup bolt. A call looks in the `cache`, and else queues its key for the `pool`. Each
//! connection there takes all the keys that wait, and runs the user's `query` for them at once.

mod cache;
mod decode;
mod parameters;
mod pool;
mod query;
mod session;

use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use storm_core::{
    Async, AsyncInput, Bolt, Context, ExecuteAsync, Fault, Out, Secrets, Source, Tuple,
};

use self::cache::Cache;
use self::pool::{MOST_KEYS, Pool};
use crate::Postgres;

/// Pairs each tuple with the row that a query gives for its key, or with `None` if there is no row.
///
/// The query is written for one key, and is checked at the start. Keys that wait together are looked
/// up in one round trip. While the server is away, their tuples wait for it.
///
/// ```
/// # use storm_macros::tuple;
/// # use storm_postgres::{Postgres, PostgresLookup};
/// #[tuple]
/// struct Order { customer: i64, cents: i64 }
/// #[tuple]
/// struct Customer { name: String }
///
/// let database = Postgres::new("postgres://shop@localhost/shop");
/// let query = "SELECT name FROM customers WHERE id = $1";
/// // It emits `(Order, Option<Customer>)`.
/// let lookup = PostgresLookup::<_, _, Customer>::new(&database, query, |it: &Order| it.customer);
/// ```
#[must_use]
pub struct PostgresLookup<T, K, R> {
    plan: Plan,
    key: Arc<dyn Fn(&T) -> K + Send + Sync>,
    /// Present from `prepare` to `cleanup`.
    running: Option<(Cache<K, R>, Pool<K, R>)>,
}

#[derive(Clone)]
struct Plan {
    database: Postgres,
    query: String,
    connections: usize,
    cache: (usize, Duration),
}

impl<T, K, R> PostgresLookup<T, K, R> {
    /// `key` gives the query's `$1`, or a tuple of its `$1`, `$2` and so on. The query's columns go
    /// to the fields of `R` that have their names. A lone column may be `R` itself.
    pub fn new(
        database: &Postgres,
        query: &str,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
    ) -> Self {
        let (database, query) = (database.clone(), query.to_owned());
        let plan = Plan { database, query, connections: 2, cache: (0, Duration::ZERO) };
        Self { plan, key: Arc::new(key), running: None }
    }

    /// Has each task remember the answers for its `size` most recently used keys, for up to `age`.
    /// That a key has no row is remembered too. By default nothing is.
    pub fn cache(mut self, size: usize, age: Duration) -> Self {
        self.plan.cache = (size, age);
        self
    }

    /// The most connections that each task opens (2).
    pub fn connections(mut self, count: usize) -> Self {
        self.plan.connections = count;
        self
    }
}

impl<T, K, R> Clone for PostgresLookup<T, K, R> {
    fn clone(&self) -> Self {
        Self { plan: self.plan.clone(), key: self.key.clone(), running: None }
    }
}

impl<T: Tuple, K: Tuple + Eq + Hash + Sync, R: Tuple + Sync> Bolt for PostgresLookup<T, K, R> {
    type Outputs = Out<(T, Option<R>)>;
    type Mode = Async;
    const TICKS: bool = false;
    const CONCURRENCY: Option<usize> = Some(MOST_KEYS);
    /// A call waits through an outage.
    const CALL_TIMEOUT: Option<Duration> = Some(Duration::MAX);

    async fn prepare_async(&mut self, ctx: &Context) -> Result<(), Fault> {
        let Plan { database, query, connections, cache: (size, age) } = self.plan.clone();
        if connections == 0 {
            return Err(Fault::new("it may open no connection; give `connections` 1 or more"));
        } else if ctx.is_simulated() {
            return Err(Fault::new("a simulation has no network; run it on a `LocalCluster`"));
        }
        // A key may be made from any field, in any way.
        let secrets = |keys: Vec<String>| Secrets::of_input::<T>(keys);
        let pool = Pool::start(database.server()?, query, connections, secrets, ctx).await?;
        self.running = Some((Cache::new(size, age, ctx), pool));
        Ok(())
    }

    fn cleanup(&mut self, _: &Context) -> Result<(), Fault> {
        self.running = None;
        Ok(())
    }
}

impl<T: Tuple, K: Tuple + Eq + Hash + Sync, R: Tuple + Sync> ExecuteAsync<T>
    for PostgresLookup<T, K, R>
{
    async fn execute(
        &self,
        input: AsyncInput<'_, T>,
        out: &mut Self::Outputs,
        _: &Source,
        ctx: &Context,
    ) -> Result<(), Fault> {
        let (cache, pool) = self.running.as_ref().expect("prepared");
        let tuple = input.take();
        let key = (self.key)(&tuple);
        let answer = match cache.get(&key, ctx) {
            Some(answer) => answer,
            None => {
                let answer = pool.ask(key.clone()).await?;
                cache.insert(key, &answer, ctx);
                answer
            }
        };
        let row = answer.wait().await.clone()?;
        out.emit((tuple, row));
        Ok(())
    }
}
