//! How a user says which windows there are.

use std::marker::PhantomData;
use std::time::Duration;

use storm_core::Tuple;

use super::by_count::ByCount;
use super::by_time::{ByClock, ByEventTime};
use super::call::Measure;
use super::kinds::{
    Disjoint, Measures, Merging, Once, Planned, Repeated, Results, Time, Windowing, WindowsOf,
};
use super::plan::{Plan, Unit, millis};
use super::windowed::Firing;

/// The kinds of window. Each key has its own, and one with no tuples gives nothing.
///
/// ```
/// # use std::time::Duration;
/// # use storm_core::prelude::*;
/// # use storm_local::Reliable;
/// # use storm_macros::{topology, tuple};
/// use storm_stream::Window;
///
/// #[tuple]
/// struct Click { page: String, #[time] at: Timestamp }
///
/// # let source = Reliable::iter(Vec::<Click>::new());
/// let topology = topology! {
///     spout clicks(disorder = Duration::from_secs(5)) = source;
///     bolt views = Window::tumbling(Duration::from_secs(60)).count();
///
///     clicks => views by fields(page);
///     views => _; // Windowed<String, u64>
///     views.late => _; // Click
/// };
/// ```
///
/// A length that is zero or not whole milliseconds, or an unknown time zone, is an error at the start.
#[derive(Debug)]
pub enum Window {}

impl Window {
    /// Windows of one size, end to end from 1970 in UTC.
    pub fn tumbling(size: Duration) -> WindowSpec<Disjoint> {
        WindowSpec::new(Plan::sliding(size, size))
    }

    /// Calendar days in an IANA time zone, such as `Europe/Oslo`. Some have 23 or 25 hours.
    pub fn daily(zone: &str) -> WindowSpec<Disjoint> {
        WindowSpec::new(Plan::daily(zone))
    }

    /// Windows of one size, of which one starts each `slide`. The size is at most 100,000 slides.
    pub fn sliding(size: Duration, slide: Duration) -> WindowSpec<Merging> {
        WindowSpec::new(Plan::sliding(size, slide))
    }

    /// Runs of tuples that are at most `gap` apart. Each ends that long after its last.
    pub fn session(gap: Duration) -> WindowSpec<Merging> {
        WindowSpec::new(Plan::session(gap))
    }

    /// So many tuples at a time: in order of time if they have one and watermarks reach the bolt, and
    /// otherwise as they arrive.
    pub fn count(size: usize) -> WindowSpec<Disjoint, ByCount> {
        WindowSpec::new(Plan::counting(size, size))
    }

    /// The last `size` tuples, after each `slide` of them, in the same order as [`count`](Self::count).
    pub fn sliding_count(size: usize, slide: usize) -> WindowSpec<Merging, ByCount> {
        WindowSpec::new(Plan::counting(size, slide))
    }
}

/// A kind of [`Window`] with its settings. An aggregate, such as [`count`](Self::count), makes it a bolt.
#[derive(Clone, Debug)]
#[must_use]
pub struct WindowSpec<M, D = ByEventTime, R = Once> {
    plan: Plan,
    kind: PhantomData<(M, D, R)>,
}

impl<M, D, R> WindowSpec<M, D, R> {
    fn new(plan: Plan) -> Self {
        Self { plan, kind: PhantomData }
    }
}

impl<M> WindowSpec<M> {
    /// Goes by when tuples arrive, so they need no time and are never late. Results then depend on timing.
    pub fn by_clock(mut self) -> WindowSpec<M, ByClock> {
        self.plan.unit = Unit::Clock;
        WindowSpec::new(self.plan)
    }
}

impl<M, R> WindowSpec<M, ByEventTime, R> {
    /// Keeps each window for so long after it has closed, and emits it again for each tuple that it
    /// then takes. Event time downstream trails by as much.
    pub fn allow_lateness(mut self, lateness: Duration) -> WindowSpec<M, ByEventTime, Repeated> {
        self.plan.lateness = millis(lateness);
        WindowSpec::new(self.plan)
    }
}

impl<M, D: Time, R> WindowSpec<M, D, R> {
    /// Starts the windows so much later. For calendar days, it is the local time at which they begin.
    pub fn offset(mut self, offset: Duration) -> Self {
        self.plan.set_offset(offset);
        self
    }

    /// Also emits a key's open windows, at most once a `period` by the clock, while it has new tuples.
    pub fn early_every(mut self, period: Duration) -> WindowSpec<M, D, Repeated> {
        self.plan.set_early_every(period);
        WindowSpec::new(self.plan)
    }
}

impl<M, D: Measure, R> Planned for WindowSpec<M, D, R> {
    type Measure = D;

    #[inline]
    fn plan(&self) -> &Plan {
        &self.plan
    }
}

impl<M: Clone + Send + 'static, D: Measure, R: Results> Windowing for WindowSpec<M, D, R> {
    type Value<V: Tuple> = R::Value<V>;

    fn value<V: Tuple>(firing: Firing<V>) -> R::Value<V> {
        R::value(firing)
    }
}

#[diagnostic::do_not_recommend]
impl<T, M: Clone + Send + 'static, D: Measures<T>, R: Results> WindowsOf<T>
    for WindowSpec<M, D, R>
{
}
