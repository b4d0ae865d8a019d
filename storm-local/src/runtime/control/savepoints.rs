//! Asks for savepoints. A request goes on the board, where worker 0 answers it after a checkpoint.

use std::hash::{BuildHasher, RandomState};
use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};

use super::job::Job;
use super::steering;
use crate::ControlError;
use crate::checkpoint::SavepointName;
use crate::runtime::net::board::{Entries, SavepointRequest};

/// Given a `drain`, it kills the topology, and the savepoint is of the last checkpoint.
pub async fn take(job: &Job, name: &str, drain: Option<Duration>) -> Result<(), ControlError> {
    SavepointName::new(name).ok_or_else(|| ControlError::BadSavepointName(name.to_owned()))?;
    steering::check_steerable(job)?;
    if !job.attempt().has_store() {
        return Err(ControlError::NoStore(job.layout.name.clone()));
    }
    let id = RandomState::new().hash_one(());
    let request = SavepointRequest { id, name: name.to_owned(), is_last: drain.is_some() };
    let find = |entries: &Entries| {
        let answer = entries.of(0).and_then(|it| it.savepoint_answers.iter().find(|it| it.0 == id));
        let is_posted = entries.own().savepoints.iter().any(|request| request.id == id);
        (answer.is_some() || !is_posted).then(|| answer.map(|&(_, was_free)| was_free))
    };
    let was_free = loop {
        let attempt = job.attempt();
        attempt.post(|entry| entry.savepoints.push(request.clone()));
        drain.into_iter().for_each(|drain| steering::kill(job, drain));
        match select(pin!(attempt.board.find(find)), pin!(job.ended())).await {
            Either::Left((Some(was_free), _)) => break was_free,
            // A rollback has cleared the board.
            Either::Left((None, _)) => {}
            Either::Right(_) => return Err(ControlError::EndedFirst(name.to_owned())),
        }
    };
    job.attempt().post(|entry| entry.savepoints.retain(|request| request.id != id));
    was_free.then_some(()).ok_or_else(|| ControlError::SavepointExists(name.to_owned()))
}
