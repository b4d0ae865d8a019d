//! An executor as the scheduler holds it, and how a wake finds it wherever it is.

use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use super::blocking::BlockingDetector;
use crate::runtime::runnable::{CoreInfo, Runnable, Step};
use crate::runtime::sync::atomic::AtomicBool;
use crate::runtime::sync::atomic::Ordering::SeqCst;
use crate::runtime::sync::thread::{self, Thread};
use crate::runtime::sync::{Mutex, mpsc};

pub struct Member {
    runnable: Box<dyn Runnable>,
    pub handle: Arc<MemberHandle>,
    /// The core that has its state in cache.
    pub home: usize,
    pub is_sink: bool,
    /// Whether it is a spout whose last step yielded.
    pub is_yielding_spout: bool,
    pub detector: BlockingDetector,
    /// How long its last time slice took, which is the best guess at its next.
    pub last_slice: Duration,
    /// The way back, while it is away from its own thread.
    own_thread: Option<mpsc::Sender<Box<Member>>>,
}

/// The side of a member that wakers and timers reach.
pub struct MemberHandle {
    state: Mutex<State>,
    /// Whether a wake has come since its last step began.
    is_woken: AtomicBool,
    /// When some core's timer is sure to wake it.
    timer: Mutex<Option<Instant>>,
}

enum State {
    /// This thread holds it. A wake unparks the thread, which may be waiting between steps, if it is
    /// the member's own, or inside a step, for room in a queue.
    Running(Thread),
    /// In a run queue or on its way to a thread, so it is sure to be stepped.
    Queued,
    /// No thread holds it. Whoever wakes it must find it one.
    Parked(Box<Member>),
}

impl Member {
    pub fn new(runnable: Box<dyn Runnable>, home: usize) -> Box<Self> {
        let handle = MemberHandle {
            state: Mutex::new(State::Queued),
            is_woken: AtomicBool::new(false),
            timer: Mutex::default(),
        };
        Box::new(Self {
            handle: Arc::new(handle),
            home,
            is_sink: runnable.is_sink(),
            is_yielding_spout: false,
            detector: BlockingDetector::default(),
            last_slice: Duration::ZERO,
            own_thread: None,
            runnable,
        })
    }

    pub fn attach(&mut self, waker: Waker) {
        self.runnable.attach(waker);
    }

    pub fn may_share_thread(&self) -> bool {
        self.runnable.may_share_thread()
    }

    /// Routes its wakes to this thread. Must come before the thread steps it.
    pub fn set_running(&self) {
        *self.handle.state.lock() = State::Running(thread::current());
    }

    pub fn set_queued(&self) {
        *self.handle.state.lock() = State::Queued;
    }

    pub fn step(&mut self, core: Option<CoreInfo>) -> Step {
        // A swap, so that the step sees the work of each wake that is cleared here.
        self.handle.is_woken.swap(false, SeqCst);
        let step = self.runnable.step(core);
        self.is_yielding_spout = matches!(step, Step::Yield) && self.runnable.is_spout();
        step
    }

    pub fn is_woken(&self) -> bool {
        self.handle.is_woken.load(SeqCst)
    }

    /// Leaves it until it is woken, or returns it if that has happened already.
    pub fn park(self: Box<Self>) -> Option<Box<Self>> {
        let handle = self.handle.clone();
        let mut state = handle.state.lock();
        if self.is_woken() {
            *state = State::Queued;
            return Some(self);
        }
        *state = State::Parked(self);
        None
    }

    /// Readies it to leave its own thread, which will wait at the other end of the channel.
    pub fn join(&mut self, own_thread: mpsc::Sender<Box<Self>>) {
        self.set_queued();
        self.runnable.set_shared(Some(self.home));
        self.own_thread = Some(own_thread);
    }

    /// Returns it to its own thread.
    pub fn send_back(mut self: Box<Self>) {
        self.runnable.set_shared(None);
        let own_thread = self.own_thread.take().expect("set when it joined");
        own_thread.send(self).expect("its thread waits for it");
    }
}

impl MemberHandle {
    /// Makes sure of another step. If the member was parked, that is now the caller's duty.
    #[must_use]
    pub fn wake(&self) -> Option<Box<Member>> {
        self.is_woken.swap(true, SeqCst);
        let mut state = self.state.lock();
        match std::mem::replace(&mut *state, State::Queued) {
            State::Parked(member) => return Some(member),
            State::Queued => {}
            State::Running(thread) => {
                *state = State::Running(thread.clone());
                drop(state);
                thread.unpark();
            }
        }
        None
    }

    /// Returns whether the caller must set a timer for this time, since there is none as early.
    pub fn claim_timer(&self, due: Instant) -> bool {
        let mut timer = self.timer.lock();
        let is_needed = timer.is_none_or(|set| due < set);
        if is_needed {
            *timer = Some(due);
        }
        is_needed
    }

    /// As [`wake`](Self::wake), for a timer that has been removed. The next step sets another.
    #[must_use]
    pub fn fire_timer(&self) -> Option<Box<Member>> {
        *self.timer.lock() = None;
        self.wake()
    }
}
