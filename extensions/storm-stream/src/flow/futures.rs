//! Async steps. Each is a bolt of its own, since its calls overlap.

use std::convert::Infallible;
use std::fmt::Display;
use std::marker::PhantomData;

use storm_core::{Fault, Out, Tuple};
use storm_macros::bolt;

use super::plan::free_name;
use super::stream::Stream;

#[derive(Clone)]
struct MapAsync<T, U, F>(F, PhantomData<fn(T) -> U>);

#[bolt]
impl<T: Tuple, U: Tuple, F: AsyncStep<T, U>> MapAsync<T, U, F> {
    async fn execute(&self, tuple: T, out: &mut Out<U>) -> Result<(), Fault> {
        out.emit(self.0.call(tuple).await?);
        Ok(())
    }
}

trait AsyncStep<T, U>: Send + Sync + 'static {
    fn call(&self, tuple: T) -> impl Future<Output = Result<U, Fault>> + Send;
}

impl<T, U, E: Display + 'static, R, F> AsyncStep<T, U> for F
where
    F: Fn(T) -> R + Send + Sync + 'static,
    R: Future<Output = Result<U, E>> + Send,
{
    fn call(&self, tuple: T) -> impl Future<Output = Result<U, Fault>> + Send {
        let call = self(tuple);
        async { call.await.map_err(|error| Fault::from_any(&error)) }
    }
}

impl<T: 'static, Late> Stream<T, Late> {
    /// Replaces each tuple with what a future gives. Follow it with
    /// [`concurrency`](Self::concurrency) to have several in flight; their results keep their order.
    pub fn map_async<U: Tuple, R: Future<Output = U> + Send>(
        self,
        map: impl Fn(T) -> R + Clone + Send + Sync + 'static,
    ) -> Stream<U>
    where
        T: Tuple,
    {
        self.add_async("map_async", move |tuple| {
            let call = map(tuple);
            async { Ok::<_, Infallible>(call.await) }
        })
    }

    /// A [`map_async`](Self::map_async) that can fail.
    pub fn try_map_async<U: Tuple, E: Display + 'static, R: Future<Output = Result<U, E>> + Send>(
        self,
        map: impl Fn(T) -> R + Clone + Send + Sync + 'static,
    ) -> Stream<U>
    where
        T: Tuple,
    {
        self.add_async("try_map_async", map)
    }

    fn add_async<U: Tuple>(self, step: &str, map: impl AsyncStep<T, U> + Clone) -> Stream<U>
    where
        T: Tuple,
    {
        let (flow, wire) = (self.flow(), self.into_wire());
        let name = free_name(&flow.plan().builder, format!("{}-{step}", wire.label()));
        Stream::on_wire(&flow, wire).via(&name, MapAsync(map, PhantomData))
    }
}
