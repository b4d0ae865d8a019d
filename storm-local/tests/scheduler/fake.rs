//! An executor whose steps are a closure.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::time::Duration;

use shuttle::rand::{Rng, thread_rng};
use shuttle::sync::atomic::AtomicUsize;

use crate::runnable::{CoreInfo, Runnable, Step};
use crate::scheduler::Scheduler;
use crate::sync::{compute, mpsc};

/// Enough to pass a first trial, use up a time slice, and make a core loaded.
pub const HEAVY: Duration = Duration::from_micros(400);

pub fn one_in(chances: u32) -> bool {
    thread_rng().gen_ratio(1, chances)
}

pub fn below(limit: usize) -> usize {
    thread_rng().gen_range(0..limit)
}

/// A count of messages for one fake.
#[derive(Default)]
pub struct Inbox {
    messages: AtomicUsize,
    waker: OnceLock<Waker>,
}

impl Inbox {
    pub fn send(&self) {
        self.messages.fetch_add(1, SeqCst);
        self.waker.get().into_iter().for_each(Waker::wake_by_ref);
    }

    /// How many there have been in all.
    pub fn received(&self) -> usize {
        self.messages.load(SeqCst)
    }
}

#[derive(Clone, Default)]
pub struct Spec {
    pub inbox: Arc<Inbox>,
    pub home: usize,
    /// Whether it sometimes says that it may not share a thread.
    pub is_fickle: bool,
}

/// Tells when a fake has been dropped.
pub struct Ending(mpsc::Receiver<()>);

impl Ending {
    pub fn wait(self) {
        self.0.recv().unwrap_err();
    }
}

impl Spec {
    /// Launches a fake that first does enough to pass its trial, and then calls `step`.
    pub fn launch(
        self,
        scheduler: &Arc<Scheduler>,
        step: impl FnMut(Option<CoreInfo>) -> Step + Send + 'static,
    ) -> Ending {
        let (_alive, ending) = mpsc::channel();
        let fake = Fake {
            spec: self,
            step,
            stage: Stage::New,
            is_shared: false,
            is_in_step: false,
            _alive,
        };
        scheduler.launch(Box::new(fake)).unwrap();
        Ending(ending)
    }
}

#[derive(PartialEq)]
enum Stage {
    New,
    Started,
    Ended,
}

struct Fake<F> {
    spec: Spec,
    step: F,
    stage: Stage,
    is_shared: bool,
    is_in_step: bool,
    _alive: mpsc::Sender<()>,
}

impl<F: FnMut(Option<CoreInfo>) -> Step + Send> Runnable for Fake<F> {
    fn name(&self) -> String {
        "fake".into()
    }

    fn attach(&mut self, waker: Waker) {
        self.spec.inbox.waker.set(waker).unwrap();
    }

    fn step(&mut self, core: Option<CoreInfo>) -> Step {
        assert!(self.stage != Stage::Ended, "stepped after its end");
        assert_eq!(core.is_some(), self.is_shared, "not told of a move");
        if std::mem::replace(&mut self.stage, Stage::Started) == Stage::New {
            compute(HEAVY);
            return Step::Again;
        }
        assert!(!std::mem::replace(&mut self.is_in_step, true), "stepped by two threads");
        let step = (self.step)(core);
        self.is_in_step = false;
        if let Step::Ended = step {
            self.stage = Stage::Ended;
        }
        step
    }

    fn is_woken(&self) -> bool {
        unreachable!("it may take long, so the scheduler must not ask")
    }

    fn may_share_thread(&self) -> bool {
        !(self.spec.is_fickle && one_in(3))
    }

    fn home_core(&self, _: usize) -> usize {
        self.spec.home
    }

    fn set_shared(&mut self, home_core: Option<usize>) {
        self.is_shared = home_core.is_some();
    }

    fn is_spout(&self) -> bool {
        one_in(2)
    }

    fn is_sink(&self) -> bool {
        false
    }
}
