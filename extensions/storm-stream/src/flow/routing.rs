//! What a stream can do only between tasks.
//!
//! Here and elsewhere, `T: Tuple` is on each method, since the compiler then says how to make it one.

use storm_core::grouping::Grouping;
use storm_core::{DeadLetter, Tuple};
use storm_grouping::{All, Global, Shuffle};

use super::plan::Width;
use super::route::Route;
use super::stream::Stream;

impl<T: 'static, Late> Stream<T, Late> {
    /// Merges two streams, in no fixed order.
    #[track_caller]
    pub fn union<L>(self, other: Stream<T, L>) -> Stream<T>
    where
        T: Tuple,
    {
        let flow = self.flow();
        flow.check_is(&other.flow());
        let (mut wire, mut other) = (self.into_wire(), other.into_wire());
        if wire.shares_a_stream_with(&other) {
            // A bolt can subscribe to a stream only once.
            let copy = Stream::on_wire(&flow, other).add_step("union", |it, out| out.emit(it));
            other = copy.into_wire();
        }
        wire.merge(other);
        Stream::on_wire(&flow, wire)
    }

    /// Divides the tuples among the tasks of the next step by any grouping.
    pub fn partition_by(self, grouping: impl Grouping<T>) -> Stream<T>
    where
        T: Tuple,
    {
        self.routed(Route::new(grouping), Width::Keyed)
    }

    /// Deals the tuples evenly to the tasks of the next step.
    pub fn shuffle(self) -> Stream<T>
    where
        T: Tuple,
    {
        self.partition_by(Shuffle::default())
    }

    /// The same, and gives that step this many executors.
    pub fn repartition(self, executors: usize) -> Stream<T>
    where
        T: Tuple,
    {
        self.routed(Route::new(Shuffle::default()), Width::Exactly(executors))
    }

    /// Gives every task of the next step every tuple.
    pub fn broadcast(self) -> Stream<T>
    where
        T: Tuple,
    {
        self.partition_by(All::default())
    }

    /// Brings every tuple to one task.
    pub fn global(self) -> Stream<T>
    where
        T: Tuple,
    {
        self.routed(Route::new(Global), Width::Exactly(1))
    }

    /// Also returns those of its tuples that what *follows* gives up on: the steps up to the next
    /// shuffle, or the next async step, step with state or bolt. The topology must be stateful.
    ///
    /// A source's own dead letters are one of its [streams](super::Node).
    pub fn with_dead_letters(self) -> (Stream<T>, Stream<DeadLetter<T>>)
    where
        T: Tuple,
    {
        let (flow, mut wire) = (self.flow(), self.into_wire());
        let letters = Stream::on_wire(&flow, wire.dead_letters());
        (Stream::on_wire(&flow, wire), letters)
    }

    fn routed(self, route: Route<T>, width: Width) -> Stream<T>
    where
        T: Tuple,
    {
        let (flow, mut wire) = (self.flow(), self.into_wire());
        wire.route_by(&route);
        wire.width = width;
        Stream::on_wire(&flow, wire)
    }

    /// For a stream of late tuples: unless something takes it, its first tuple ends the run.
    pub(crate) fn guarded(self) -> Stream<T>
    where
        T: Tuple,
    {
        let (flow, wire) = (self.flow(), self.into_wire());
        wire.guard(&mut flow.plan());
        Stream::on_wire(&flow, wire)
    }
}
