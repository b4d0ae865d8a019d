//! The parts that scenarios are made of. They draw their details at random.

use std::sync::Arc;
use std::time::Duration;

use crate::fake::{Ending, HEAVY, Inbox, Spec, below, one_in};
use crate::runnable::{CoreInfo, Step};
use crate::scheduler::Scheduler;
use crate::sync::{compute, mpsc, now};

pub const SCHEDULES: usize = 600;

pub fn let_others_run(times: usize) {
    (0..times).for_each(|_| shuttle::thread::yield_now());
}

pub fn any_spec() -> Spec {
    Spec { home: below(2), is_fickle: one_in(3), ..Spec::default() }
}

/// Steps that call `answer` once for each message, and end after `count` of them.
pub fn answering(
    inbox: Arc<Inbox>,
    count: usize,
    mut answer: impl FnMut(Option<CoreInfo>) + Send,
) -> impl FnMut(Option<CoreInfo>) -> Step + Send {
    let mut answered = 0;
    move |core| {
        let received = inbox.received();
        if answered == received {
            return Step::Wait(None);
        }
        if one_in(2) {
            compute(HEAVY);
        }
        answer(core);
        answered += 1;
        match below(4) {
            _ if answered == count => Step::Ended,
            0 => Step::Yield,
            1 => Step::Again,
            _ if answered < received => Step::Again,
            _ => Step::Wait(None),
        }
    }
}

/// Sends a fake messages from this thread, each when the last has been answered.
pub fn converse(scheduler: &Arc<Scheduler>, spec: Spec, mut also: impl FnMut() + Send + 'static) {
    const MESSAGES: usize = 3;
    let (inbox, (reply, replies)) = (spec.inbox.clone(), mpsc::channel());
    let answer = move |_| {
        reply.send(()).unwrap();
        also();
    };
    let ending = spec.launch(scheduler, answering(inbox.clone(), MESSAGES, answer));
    for _ in 0..MESSAGES {
        inbox.send();
        replies.recv().unwrap();
    }
    ending.wait();
}

/// Launches a fake that waits for a few deadlines in turn. A message moves its deadline closer.
pub fn launch_sleeper(scheduler: &Arc<Scheduler>, spec: Spec) -> Ending {
    let (inbox, mut due, mut left) = (spec.inbox.clone(), now(), 3);
    let mut seen = 0;
    spec.launch(scheduler, move |_| {
        let received = inbox.received();
        if std::mem::replace(&mut seen, received) < received && one_in(2) {
            due = due.min(now() + Duration::from_millis(1));
        }
        if now() >= due {
            if left == 0 {
                return Step::Ended;
            }
            compute(HEAVY);
            (due, left) = (now() + Duration::from_millis(5), left - 1);
        }
        Step::Wait(Some(due - now()))
    })
}
