//! In a stateful topology no spout replays a refused tuple, so the sink tries it again in place.

use std::time::Duration;

use storm_core::{Context, Fault, RetryPolicy};

/// Counts the tries of whatever is first in line.
pub struct Tries {
    /// `None` where spouts replay.
    policy: Option<RetryPolicy>,
    count: u32,
}

/// Why a tuple was given up on.
#[derive(Clone)]
pub struct Refusal {
    pub fault: Fault,
    pub tries: u32,
}

impl Tries {
    pub fn new(ctx: &Context) -> Self {
        let chosen = ctx.graph().component(ctx.component()).and_then(|it| it.options.retries);
        Self { policy: ctx.is_stateful().then(|| chosen.unwrap_or_default()), count: 0 }
    }

    /// Whether it is the sink that waits out this fault.
    pub fn is_outage(&self, fault: &Fault) -> bool {
        self.policy.is_some() && fault.is_transient()
    }

    /// Counts a try, and returns the pause before the next, if there is to be one.
    pub fn count(&mut self, fault: &Fault) -> Option<Duration> {
        self.count += 1;
        self.policy.filter(|_| !fault.is_permanent())?.pause_after_tries(self.count)
    }

    pub fn refusal(&self, fault: Fault) -> Refusal {
        Refusal { fault, tries: self.count.max(1) }
    }

    pub fn reset(&mut self) {
        self.count = 0;
    }
}
