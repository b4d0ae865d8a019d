//! An executor with a thread of its own, which it may leave for a shift.

use std::sync::{Arc, mpsc};
use std::task::{Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::blocking::{BlockingDetector, Waits};
use super::{Scheduler, core};
use crate::runtime::runnable::{Runnable, Step};

pub struct Member {
    pub crew: Arc<Scheduler>,
    /// The shift that has its state in cache.
    pub home: usize,
    pub is_keyed: bool,
    pub is_sink: bool,
    place: Mutex<Place>,
    /// When some shift is sure to wake it.
    alarm: Mutex<Option<Instant>>,
}

enum Place {
    /// This thread is stepping it, or waiting to.
    With(Thread),
    /// In a shift's queue, so it is sure to be stepped.
    Queued,
    /// Nobody has it, until it is woken.
    Resting(Box<Job>),
}

/// The executor itself. Whoever holds this may step it.
pub struct Job {
    pub member: Arc<Member>,
    pub executor: Box<dyn Runnable>,
    pub conduct: BlockingDetector,
    /// How long its last stint took, which is the best guess at its next.
    pub stint: Duration,
    /// Counts it among its home shift's members.
    pub enrolment: Option<Arc<()>>,
    own_thread: Option<mpsc::Sender<Box<Job>>>,
}

impl Member {
    /// The life of an executor's own thread. It has no runtime, so that a bolt may block on one.
    pub fn run(crew: Arc<Scheduler>, home: usize, mut executor: Box<dyn Runnable>) {
        let member = Arc::new(Self {
            crew,
            home,
            is_keyed: executor.is_keyed(),
            is_sink: executor.is_sink(),
            alarm: Mutex::default(),
            place: Mutex::new(Place::With(thread::current())),
        });
        executor.attach(Waker::from(member.clone()));
        let (conduct, stint) = (BlockingDetector::default(), Duration::ZERO);
        let mut job =
            Box::new(Job { member, executor, conduct, stint, enrolment: None, own_thread: None });
        while job.run_alone() {
            let (own_thread, returns) = mpsc::channel();
            job.own_thread = Some(own_thread);
            job.member.set(Place::Queued);
            core::admit(job);
            let Ok(returned) = returns.recv() else { return };
            job = returned;
        }
    }

    fn set(&self, place: Place) {
        *self.place.lock() = place;
    }

    /// Returns whether it needs an alarm for this time, having no earlier one.
    pub fn set_alarm(&self, due: Instant) -> bool {
        let mut alarm = self.alarm.lock();
        let is_needed = alarm.is_none_or(|set| due < set);
        if is_needed {
            *alarm = Some(due);
        }
        is_needed
    }

    /// One of its alarms is gone. Takes the executor, if it is resting.
    pub fn silence(&self) -> Option<Box<Job>> {
        *self.alarm.lock() = None;
        self.rouse()
    }

    fn rouse(&self) -> Option<Box<Job>> {
        let mut place = self.place.lock();
        match std::mem::replace(&mut *place, Place::Queued) {
            Place::Resting(job) => return Some(job),
            Place::Queued => {}
            Place::With(thread) => {
                *place = Place::With(thread.clone());
                drop(place);
                thread.unpark();
            }
        }
        None
    }
}

impl Wake for Member {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if let Some(job) = self.rouse() {
            core::schedule(job);
        }
    }
}

impl Job {
    /// Steps it until it ends, or until it may join a shift, which is `true`.
    fn run_alone(&mut self) -> bool {
        let mut waits = Waits::default();
        self.take_up();
        loop {
            let began = self.executor.may_share_thread().then(Instant::now);
            if began.is_some() {
                waits.has_waited();
            }
            let step = self.executor.step(None);
            began.inspect(|began| self.conduct.record(began.elapsed(), &mut waits));
            match step {
                Step::Ended => return false,
                _ if self.conduct.has_passed() => return true,
                Step::Again | Step::Yield | Step::Stall(_) => {}
                // User code may have parked too, and used up a wake that was meant for this loop.
                Step::Wait(_) if self.executor.is_woken() => {}
                Step::Wait(None) => thread::park(),
                Step::Wait(Some(time)) => thread::park_timeout(time),
            }
        }
    }

    /// Routes its wakes to this thread, on which a call may wait for room.
    pub fn take_up(&self) {
        self.member.set(Place::With(thread::current()));
    }

    /// Leaves it until it is woken, or returns it if that has happened already.
    pub fn rest(self: Box<Self>, needs_alarm: bool) -> Option<Box<Self>> {
        let member = self.member.clone();
        let mut place = member.place.lock();
        if self.executor.is_woken() || (needs_alarm && member.alarm.lock().is_none()) {
            return Some(self);
        }
        *place = Place::Resting(self);
        None
    }

    pub fn send_back(mut self: Box<Self>) {
        self.executor.set_shared(None);
        self.enrolment = None;
        let own_thread = self.own_thread.take().expect("set when it left");
        own_thread.send(self).expect("its thread waits for it");
    }
}
