//! The thread that talks to Redis for one spout task.
//!
//! An entry is *held* from its read until its `XACK`. The thread keeps held entries from looking
//! idle, so only those of a consumer that has died, or lost its connection, are ever reclaimed.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use redis::RedisResult;
use storm_core::{Context, Fault};

use crate::entry::RawEntry;
use crate::group::Group;

/// The longest that an ack, or the end of the task, waits for the thread.
const POLL_PERIOD: Duration = Duration::from_millis(100);
/// So many chores fit in `reclaim_after`, and all but one may be late.
const CHORES_PER_RECLAIM: u32 = 4;
const FIRST_ID: &str = "0-0";

/// The spout's end of the thread.
pub struct Consumer {
    shared: Arc<Shared>,
    taken: VecDeque<RawEntry>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    entries: VecDeque<RawEntry>,
    acks: Vec<String>,
    is_active: bool,
    is_closing: bool,
}

impl State {
    fn is_hungry(&self) -> bool {
        self.is_active && self.entries.is_empty() && !self.is_closing
    }
}

impl Consumer {
    pub fn start(mut group: Group, reclaim_after: Duration, ctx: &Context) -> Result<Self, Fault> {
        group.join().map_err(|error| {
            Fault::new(format_args!(
                "cannot join group `{}` of stream `{}` on {}: {error}; check the key and the \
                 user's rights",
                group.name, group.stream, group.server
            ))
        })?;
        let shared = Arc::<Shared>::default();
        let poller = Poller {
            group,
            shared: shared.clone(),
            held: HashSet::new(),
            acks: Vec::new(),
            has_joined: true,
            own_after: Some(FIRST_ID.into()),
            claim_from: Some(FIRST_ID.into()),
            chores_at: Instant::now(),
            reclaim_after,
            ctx: ctx.clone(),
        };
        let thread = thread::Builder::new().name("redis-consumer".into()).spawn(|| poller.run())?;
        Ok(Self { shared, taken: VecDeque::new(), thread: Some(thread) })
    }

    /// If there is none, the task is woken when there is.
    pub fn next(&mut self) -> Option<RawEntry> {
        if self.taken.is_empty() {
            std::mem::swap(&mut self.shared.state.lock().entries, &mut self.taken);
            self.shared.changed.notify_one();
        }
        self.taken.pop_front()
    }

    pub fn ack(&self, id: String) {
        self.shared.state.lock().acks.push(id);
    }

    pub fn set_active(&self, is_active: bool) {
        self.shared.state.lock().is_active = is_active;
        self.shared.changed.notify_one();
    }
}

impl Drop for Consumer {
    /// Waits for the last acks to be sent.
    fn drop(&mut self) {
        self.shared.state.lock().is_closing = true;
        self.shared.changed.notify_one();
        _ = self.thread.take().map(JoinHandle::join);
    }
}

struct Poller {
    group: Group,
    shared: Arc<Shared>,
    held: HashSet<String>,
    acks: Vec<String>,
    has_joined: bool,
    /// Where it is in the entries that Redis has under its name: those of an earlier run, or of a
    /// read whose reply was lost.
    own_after: Option<String>,
    /// Where it is in a search for idle entries.
    claim_from: Option<String>,
    chores_at: Instant,
    reclaim_after: Duration,
    ctx: Context,
}

impl Poller {
    fn run(mut self) {
        let (shared, mut pause) = (self.shared.clone(), Duration::ZERO);
        loop {
            let mut state = shared.state.lock();
            shared.changed.wait_while_for(
                &mut state,
                |it| !it.is_closing && !pause.is_zero(),
                pause,
            );
            shared.changed.wait_while_for(
                &mut state,
                |it| !it.is_closing && !it.is_hungry(),
                POLL_PERIOD,
            );
            self.acks.append(&mut state.acks);
            let (is_hungry, is_closing) = (state.is_hungry(), state.is_closing);
            drop(state);

            let outcome = if is_closing { self.leave() } else { self.work(is_hungry) };
            pause = self.group.server.pause_after(&outcome);
            if let Err(error) = outcome {
                let then = if is_closing { "unacked entries will come again" } else { "retrying" };
                let Group { stream, server, .. } = &self.group;
                self.ctx
                    .report_error(format_args!("stream `{stream}` on {server}: {error}; {then}"));
                (self.has_joined, self.own_after) = (false, Some(FIRST_ID.into()));
            }
            if is_closing {
                return;
            }
        }
    }

    fn work(&mut self, is_hungry: bool) -> RedisResult<()> {
        if !self.has_joined {
            self.group.join()?;
            self.has_joined = true;
        }
        self.send_acks()?;
        if self.chores_at.elapsed() >= self.reclaim_after / CHORES_PER_RECLAIM {
            self.group.set_idle(&Vec::from_iter(&self.held), Duration::ZERO)?;
            self.claim_from.get_or_insert_with(|| FIRST_ID.into());
            self.chores_at = Instant::now();
        }
        if is_hungry {
            let entries = self.fetch()?;
            self.deliver(entries);
        }
        Ok(())
    }

    /// Offers what it still holds to the other consumers at once.
    fn leave(&mut self) -> RedisResult<()> {
        self.send_acks()?;
        self.group.set_idle(&Vec::from_iter(&self.held), self.reclaim_after)
    }

    fn send_acks(&mut self) -> RedisResult<()> {
        self.group.ack(&self.acks)?;
        self.acks.drain(..).for_each(|id| _ = self.held.remove(&id));
        Ok(())
    }

    fn fetch(&mut self) -> RedisResult<Vec<RawEntry>> {
        let mut entries = Vec::new();
        if let Some(after) = &self.own_after {
            entries = self.group.read_own(after)?;
            self.own_after = entries.last().map(|last| last.id.clone());
            entries.retain(|entry| !self.held.contains(&entry.id));
        } else if let Some(from) = &self.claim_from {
            (entries, self.claim_from) = self.group.claim_idle(self.reclaim_after, from)?;
            entries.retain(|entry| !self.held.contains(&entry.id));
            self.ctx.counter("reclaimed").add(entries.len() as u64);
        }
        if entries.is_empty() && self.own_after.is_none() {
            entries = self.group.read_new(POLL_PERIOD)?;
        }
        Ok(entries)
    }

    fn deliver(&mut self, mut entries: Vec<RawEntry>) {
        for deleted in entries.extract_if(.., |entry| entry.fields.is_empty()) {
            self.ctx.counter("deleted").add(1);
            self.ctx.report_error(format_args!(
                "entry {} of stream `{}` was deleted before it was acked, and cannot be replayed; \
                 trim the stream less closely",
                deleted.id, self.group.stream
            ));
            self.acks.push(deleted.id);
        }
        if !entries.is_empty() {
            self.held.extend(entries.iter().map(|entry| entry.id.clone()));
            self.shared.state.lock().entries.extend(entries);
            self.ctx.waker().wake();
        }
    }
}
