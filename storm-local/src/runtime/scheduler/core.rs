//! One shared thread, and how executors are divided among such threads.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use storm_core::engine::pool_buffers;

use super::Scheduler;
use super::blocking::Waits;
use super::member::{Job, Member};
use crate::runtime::runnable::{CoreInfo, Step};

/// Less work than this is done sooner here than another thread would wake for it.
const WORTH_A_WAKE: Duration = Duration::from_micros(50);
/// A shift that has gone this long without a pause lets its work spread to the others.
const LOADED: Duration = Duration::from_micros(300);
/// How long a member keeps the thread while it has work. What it emits is then still in cache for
/// the next one.
const STINT: Duration = Duration::from_micros(250);
/// A sink gets longer, so that it empties its queue and tuples do not grow cold there.
const SINK_STINT: Duration = Duration::from_millis(1);
/// An alarm that an earlier one has overtaken stays until it rings, so this bounds their number.
const LONGEST_ALARM: Duration = Duration::from_secs(10);

thread_local! {
    static CURRENT: Cell<Option<(*const Scheduler, usize)>> = const { Cell::new(None) };
}

#[derive(Default)]
pub struct Core {
    /// Started for its first member. `None` if the system refused.
    thread: OnceLock<Option<Thread>>,
    board: Mutex<RunQueue>,
    /// Each member whose home it is holds a clone.
    roster: Arc<()>,
    is_parked: AtomicBool,
    is_loaded: AtomicBool,
    /// Goes up before and after each step, so it is odd during one.
    pub progress: AtomicU64,
}

#[derive(Default)]
struct RunQueue {
    ready: VecDeque<Box<Job>>,
    /// The number tells apart alarms for one instant.
    alarms: BTreeMap<(Instant, u64), Weak<Member>>,
    alarms_set: u64,
    /// A step has not returned, so nothing may be left to wait here.
    is_stuck: bool,
    is_dismissed: bool,
}

/// Takes in an executor that has left its own thread.
pub fn admit(mut job: Box<Job>) {
    let (crew, home) = (job.member.crew.clone(), job.member.home);
    job.executor.set_shared(Some(home));
    job.enrolment = Some(crew.shifts[home].roster.clone());
    let start = || {
        let (builder, crew) =
            (thread::Builder::new().name(format!("storm-core-{home}")), crew.clone());
        Some(builder.spawn(move || crew.shifts[home].work(&crew, home)).ok()?.thread().clone())
    };
    if crew.watchdog.start(&crew) && crew.shifts[home].thread.get_or_init(start).is_some() {
        crew.shifts[home].push(job);
    } else {
        job.send_back();
    }
}

/// Finds a thread for a member that has work.
pub fn schedule(job: Box<Job>) {
    let member = job.member.clone();
    let (crew, home) = (&member.crew, &member.crew.shifts[member.home]);
    let here =
        CURRENT.get().filter(|&(of, _)| of == Arc::as_ptr(crew)).map(|(_, at)| &crew.shifts[at]);
    let is_home_idle = home.is_parked.load(SeqCst);
    let is_light = is_home_idle && job.stint < WORTH_A_WAKE;
    if let Some(here) = here.filter(|here| is_light && !here.is_loaded.load(Relaxed)) {
        return here.push(job);
    }
    home.push(job);
    if !is_home_idle && home.is_loaded.load(Relaxed) {
        crew.shifts.iter().any(Core::unpark);
    }
}

impl Core {
    fn push(&self, job: Box<Job>) {
        let mut board = self.board.lock();
        if board.is_stuck {
            return job.send_back();
        }
        board.ready.push_back(job);
        drop(board);
        self.unpark();
    }

    fn unpark(&self) -> bool {
        let was_parked = self.is_parked.load(SeqCst) && self.is_parked.swap(false, SeqCst);
        if was_parked {
            self.thread.wait().iter().for_each(Thread::unpark);
        }
        was_parked
    }

    pub fn dismiss(&self) {
        self.board.lock().is_dismissed = true;
        self.unpark();
    }

    /// Sends back every member that waits on this shift, unless the step at `progress` has ended.
    pub fn evacuate(&self, progress: u64) {
        let mut board = self.board.lock();
        if self.progress.load(SeqCst) != progress {
            return;
        }
        board.is_stuck = true;
        let (ready, alarms) = (std::mem::take(&mut board.ready), std::mem::take(&mut board.alarms));
        drop(board);
        let resting = alarms.into_values().filter_map(|member| member.upgrade()?.silence());
        ready.into_iter().chain(resting).for_each(Job::send_back);
    }

    fn work(&self, crew: &Arc<Scheduler>, number: usize) {
        CURRENT.set(Some((Arc::as_ptr(crew), number)));
        pool_buffers();
        let (mut waits, mut woke) = (Waits::default(), Instant::now());
        loop {
            let next_alarm = self.ring_alarms();
            let own = self.board.lock().ready.pop_front();
            if let Some(job) = own.or_else(|| crew.shifts.iter().find_map(Self::spare_job)) {
                self.run(crew, number, job, &mut waits);
                self.is_loaded.store(woke.elapsed() > LOADED, Relaxed);
                continue;
            }
            self.is_parked.store(true, SeqCst);
            let board = self.board.lock();
            if board.is_dismissed {
                return;
            } else if board.ready.is_empty() {
                drop(board);
                self.is_loaded.store(false, Relaxed);
                match next_alarm {
                    Some(at) => thread::park_timeout(at.saturating_duration_since(Instant::now())),
                    None => thread::park(),
                }
                waits.has_waited();
                woke = Instant::now();
            }
            self.is_parked.store(false, SeqCst);
        }
    }

    /// Wakes the members that are due, and returns when the next one is.
    fn ring_alarms(&self) -> Option<Instant> {
        let now = Instant::now();
        loop {
            let mut board = self.board.lock();
            let first = board.alarms.first_entry()?;
            if first.key().0 > now {
                return Some(first.key().0);
            }
            let member = first.remove();
            drop(board);
            if let Some(job) = member.upgrade().and_then(|member| member.silence()) {
                schedule(job);
            }
        }
    }

    /// A member that is waiting here for a core. One with keyed state goes only if two such wait,
    /// since that state would have to follow it from cache to cache.
    fn spare_job(&self) -> Option<Box<Job>> {
        if !self.is_loaded.load(Relaxed) || self.progress.load(Relaxed).is_multiple_of(2) {
            return None;
        }
        let ready = &mut self.board.lock().ready;
        let mobile = ready.iter().position(|job| !job.member.is_keyed);
        ready.remove(mobile.unwrap_or(1))
    }

    /// Whether this member could go on in an idle shift, while it keeps one waiting that cannot.
    fn should_hand_over(&self, job: &Job) -> bool {
        !job.member.is_keyed
            && self.is_loaded.load(Relaxed)
            && job.member.crew.shifts.iter().any(|shift| shift.is_parked.load(Relaxed))
            && !self.board.lock().ready.is_empty()
    }

    fn run(&self, crew: &Scheduler, number: usize, mut job: Box<Job>, waits: &mut Waits) {
        job.take_up();
        let pass = STINT * (Arc::strong_count(&self.roster) - 1) as u32;
        let info = CoreInfo { number, time_slice: STINT, pass };
        let stint = if job.member.is_sink { SINK_STINT } else { STINT };
        let began = Instant::now();
        let mut now = began;
        let step = loop {
            if !job.executor.may_share_thread() || job.conduct.has_relapsed() {
                return job.send_back();
            }
            self.progress.fetch_add(1, SeqCst);
            crew.watchdog.arm();
            let step = job.executor.step(Some(info));
            self.progress.fetch_add(1, SeqCst);
            self.board.lock().is_stuck = false;
            let before = std::mem::replace(&mut now, Instant::now());
            job.conduct.record(now - before, waits);
            if !matches!(step, Step::Again) || now - began >= stint || self.should_hand_over(&job) {
                break step;
            }
        };
        job.stint = now - began;
        let job = match step {
            Step::Ended => None,
            Step::Yield => return self.push(job),
            Step::Again | Step::Stall(_) => Some(job),
            Step::Wait(time) => {
                if let Some(due) = time.map(|time| now + time.min(LONGEST_ALARM))
                    && job.member.set_alarm(due)
                {
                    let mut board = self.board.lock();
                    board.alarms_set += 1;
                    let key = (due, board.alarms_set);
                    board.alarms.insert(key, Arc::downgrade(&job.member));
                }
                job.rest(time.is_some())
            }
        };
        if let Some(job) = job {
            let home = &crew.shifts[job.member.home];
            if std::ptr::eq(home, self) && self.board.lock().ready.is_empty() {
                self.push(job);
            } else {
                schedule(job);
            }
        }
    }
}
