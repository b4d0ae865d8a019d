use std::marker::PhantomData;
use std::panic::resume_unwind;
use std::sync::LazyLock;
use std::thread;

use storm_core::{Context, Fault, Tuple};
use storm_local::{Advance, Batch, Publisher, Shard, WriteError, Writer};
use tokio::runtime::{Builder, Runtime};

use super::held::Held;
use super::session::Session;
use super::target::Target;
use crate::Postgres;

pub struct TableWriter<T> {
    database: Postgres,
    pub target: Target,
    pub setup: Option<String>,
    /// The most rows to publish at once, if that differs from the most to write.
    pub published_batch: Option<usize>,
    /// Present from `open`.
    session: Option<Session>,
    will_publish: bool,
    is_simulated: bool,
    tuples: PhantomData<fn(T)>,
}

impl<T> TableWriter<T> {
    pub fn new(database: Postgres, target: Target) -> Self {
        Self {
            database,
            target,
            setup: None,
            published_batch: None,
            session: None,
            will_publish: false,
            is_simulated: false,
            tuples: PhantomData,
        }
    }

    fn session(&mut self) -> &mut Session {
        self.session.as_mut().expect("it is open")
    }
}

impl<T> Clone for TableWriter<T> {
    fn clone(&self) -> Self {
        Self {
            setup: self.setup.clone(),
            published_batch: self.published_batch,
            ..Self::new(self.database.clone(), self.target.clone())
        }
    }
}

impl<T: Tuple> Writer for TableWriter<T> {
    type Input = T;
    type Record = Held<T>;

    async fn open(&mut self, ctx: &Context) -> Result<(), Fault> {
        self.target.check()?;
        self.is_simulated = ctx.is_simulated();
        let (server, target) = (self.database.server()?, self.target.clone());
        let start =
            Session::start::<T>(server, target, self.setup.as_deref(), self.will_publish, ctx);
        self.session = Some(in_real_time(self.is_simulated, start).await?);
        Ok(())
    }

    fn encoder(&self) -> impl FnMut(T, &mut Vec<u8>) -> Result<Held<T>, Fault> + Send + 'static {
        |tuple, _| Ok(Held::new(tuple))
    }

    async fn write(&mut self, batch: Batch<'_, Held<T>>) -> Result<(), WriteError> {
        in_real_time(self.is_simulated, self.session().write(batch.records(), None)).await
    }
}

impl<T: Tuple> Publisher for TableWriter<T> {
    fn will_publish(&mut self) {
        self.will_publish = true;
    }

    fn batch_size(&self, of_a_write: usize) -> usize {
        self.published_batch.unwrap_or(of_a_write)
    }

    async fn marker(&mut self, shard: &Shard) -> Result<Option<Vec<u8>>, WriteError> {
        in_real_time(self.is_simulated, self.session().marker(shard)).await
    }

    async fn publish(
        &mut self,
        batch: Batch<'_, Held<T>>,
        advance: Advance<'_>,
    ) -> Result<(), WriteError> {
        in_real_time(self.is_simulated, self.session().write(batch.records(), Some(advance))).await
    }

    async fn forget(&mut self, shard: &Shard) -> Result<(), Fault> {
        in_real_time(self.is_simulated, self.session().forget(shard)).await
    }
}

/// A simulation has no sockets, and its clock would jump to our timeout. So there the work runs on
/// another runtime, while the simulation stands still.
async fn in_real_time<R: Send>(is_simulated: bool, work: impl Future<Output = R> + Send) -> R {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        runtime.expect("a thread can be started")
    });
    if !is_simulated {
        return work.await;
    }
    let ended = thread::scope(|scope| scope.spawn(|| RUNTIME.block_on(work)).join());
    ended.unwrap_or_else(|panic| resume_unwind(panic))
}
