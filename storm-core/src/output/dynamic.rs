use std::any::Any;

use super::out::Out;
use super::traits::{Output, Outputs};
use crate::Tuple;

/// The outputs of a bolt whose streams are decided at run time, by
/// [`TopologyBuilder::add_stream`](crate::TopologyBuilder::add_stream). It cannot be async.
#[derive(Default)]
pub struct DynOutputs(Vec<Box<dyn Output>>);

impl DynOutputs {
    /// One of the streams, by the order in which they were added.
    ///
    /// # Panics
    /// If there is no such stream of `T` tuples.
    #[inline]
    pub fn stream<T: Tuple>(&mut self, position: usize) -> &mut Out<T> {
        let stream: &mut dyn Any = &mut *self.0[position];
        stream.downcast_mut().expect("that stream has another type of tuple")
    }
}

impl Outputs for DynOutputs {
    const NAMES: &'static [&'static str] = &[];

    #[inline]
    fn each(&mut self, mut visit: impl FnMut(&mut dyn Output)) {
        self.0.iter_mut().for_each(|stream| visit(&mut **stream));
    }

    #[inline]
    fn stream_count(&self) -> usize {
        self.0.len()
    }

    fn with_streams(streams: Vec<Box<dyn Output>>) -> Self {
        Self(streams)
    }
}
