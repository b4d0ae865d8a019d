//! What an executor and the platform that runs it know of each other.

use std::any::Any;
use std::task::Waker;
use std::time::Duration;

/// A state machine that leaves all waiting to its platform.
///
/// The platform calls [`attach`](Self::attach) once, and then [`step`](Self::step) until that
/// returns [`Step::Ended`]. The steps may be on different threads, but never overlap.
pub trait Runnable: Send {
    /// The name of its own thread.
    fn name(&self) -> String;

    /// Whoever gives it work uses this waker afterwards. A step that begins later must see the work.
    fn attach(&mut self, waker: Waker);

    /// Does a bounded amount of work. `core` is set if the caller is a shared thread.
    fn step(&mut self, core: Option<CoreInfo>) -> Step;

    /// Whether it has been woken since its last step looked. This may ask each of its tasks, so
    /// only the simulator calls it, and the real platform keeps track of the waker instead.
    #[cfg_attr(not(feature = "testkit"), expect(dead_code))]
    fn is_woken(&self) -> bool;

    /// For a harness: a state or the position of its first task, if that is of this component.
    #[cfg_attr(not(feature = "testkit"), expect(dead_code))]
    fn parameter(&mut self, _component: usize, _name: &str) -> Option<&mut dyn Any> {
        None
    }

    /// Whether its calls are many and quick, so that others need not mind sharing a thread with it.
    fn may_share_thread(&self) -> bool;

    /// Which of this many cores it belongs on, while it shares a thread.
    fn home_core(&self, cores: usize) -> usize;

    /// It has joined the shared threads with this home, or has gone back to its own.
    fn set_shared(&mut self, home_core: Option<usize>);

    fn is_spout(&self) -> bool;

    /// Whether it emits nothing.
    fn is_sink(&self) -> bool;
}

/// What a [`Runnable`] wants of its platform.
#[derive(Clone, Copy)]
pub enum Step {
    /// It has more to do, and should keep the thread for that even if its time slice is over.
    Continue,
    /// It has more to do.
    Again,
    /// It has more to do, but only after the others that are ready on its core have had a turn.
    Yield,
    /// Step again when woken, or after this long.
    Wait(Option<Duration>),
    /// A simulated call blocks for this long.
    Stall(#[cfg_attr(not(feature = "testkit"), expect(dead_code))] Duration),
    Ended,
}

/// The shared thread that a step runs on.
#[derive(Clone, Copy)]
pub struct CoreInfo {
    /// Not always the home core, since work can move.
    pub number: usize,
    /// How long an executor may keep the thread.
    pub time_slice: Duration,
}
