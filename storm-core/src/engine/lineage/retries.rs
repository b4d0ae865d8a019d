//! The inputs that a bolt of a stateful topology is to try again.

use std::collections::VecDeque;

use crate::engine::env::TaskEnv;
use crate::time::{Nanos, nanos};
use crate::{AnyTuple, Failure, TaskId};

/// How one tuple or timer has fared so far.
#[derive(Clone, Copy, Default)]
pub struct Tries {
    /// Those that failed, other than through an outage.
    pub counted: u32,
    transient: u32,
}

impl Tries {
    /// Counts a failure, and returns the pause before the next try, unless there is to be none.
    pub fn fail(&mut self, why: &Failure, env: &TaskEnv) -> Option<std::time::Duration> {
        let policy = env.spec().options.retries.unwrap_or_default();
        if why.is_transient() {
            self.transient = self.transient.saturating_add(1);
            return Some(policy.back_off_from(env.seed()).pause_after(self.transient));
        }
        self.counted += 1;
        policy.pause_after_try(self.counted, why)
    }
}

pub struct Retry {
    pub tuple: Box<dyn AnyTuple>,
    /// Its edge's position among the bolt's inputs.
    pub input: usize,
    pub sender: TaskId,
    pub tries: Tries,
}

/// In the order that they failed, each with the time of its next try.
#[derive(Default)]
pub struct Retries(VecDeque<(Nanos, Retry)>);

impl Retries {
    /// Queues a tuple that has just failed, or makes a dead letter of it.
    pub fn add(&mut self, mut retry: Retry, why: &Failure, is_first: bool, env: &TaskEnv) {
        let Some(pause) = retry.tries.fail(why, env) else {
            return env.give_up_on(retry.tuple, retry.tries.counted, why.to_string());
        };
        let due = (env.now().saturating_add(nanos(pause)), retry);
        if is_first {
            self.0.push_front(due)
        } else {
            self.0.push_back(due)
        }
        env.host.signal.notify();
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn next_due(&self) -> Option<Nanos> {
        self.0.front().map(|&(due, _)| due)
    }

    pub fn take_due(&mut self, now: Nanos) -> Option<Retry> {
        self.0.pop_front_if(|(due, _)| *due <= now).map(|(_, retry)| retry)
    }
}
