//! Interrupts busy tasks every few milliseconds, so that one which suddenly turns slow does not sit
//! on its batch. It dozes while no task is in a turn of several calls.

use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::time::Duration;

use tokio::sync::Notify;

use super::tasks::Tasks;

const PERIOD: Duration = Duration::from_millis(8);

// Each period counts the state down, so it dozes after one with no request.
const DOZING: u8 = 0;
const REQUESTED: u8 = 2;

#[derive(Default)]
pub struct PreemptTimer {
    state: AtomicU8,
    alarm: Notify,
}

impl PreemptTimer {
    /// Makes sure that an interrupt follows.
    pub fn request(&self) {
        if self.state.load(SeqCst) != REQUESTED && self.state.swap(REQUESTED, SeqCst) == DOZING {
            self.alarm.notify_one();
        }
    }

    pub async fn run(&self, tasks: &Tasks) {
        loop {
            self.alarm.notified().await;
            tokio::time::sleep(PERIOD).await;
            while self.state.fetch_sub(1, SeqCst) == REQUESTED {
                tasks.all_local().for_each(|task| task.signal.interrupt());
                tokio::time::sleep(PERIOD).await;
            }
        }
    }
}
