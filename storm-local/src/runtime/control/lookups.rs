//! Asks the task that has a key for its state, in whichever worker that is.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde_json::Value;
use storm_core::engine::{EncodedKey, Queryable};
use storm_core::{Key, Tuple, codec};

use super::job::Job;
use crate::runtime::net::message::Message;
use crate::runtime::task::questions::{Answer, Question};
use crate::runtime::task::tasks::TaskEntry;
use crate::{Lookup, LookupError};

const PATIENCE: Duration = Duration::from_secs(5);
/// A question is lost if its task rolls back, or its worker is replaced.
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(250);

/// One state of one bolt.
pub struct Target<'a> {
    job: &'a Job,
    component: usize,
    position: usize,
    state: &'a Queryable,
    name: String,
}

impl<'a> Target<'a> {
    pub fn find(job: &'a Job, bolt: &str, state: &str) -> Result<Self, LookupError> {
        let (layout, name) = (&job.layout, format!("{bolt}.{state}"));
        let found = layout.graph.position(bolt).and_then(|component| {
            let states = layout.queryables(component);
            let position = states.iter().position(|it| it.name == state)?;
            Some(Self { job, component, position, state: &states[position], name: name.clone() })
        });
        found.ok_or_else(|| {
            let known = layout.graph.components.iter().flat_map(|spec| {
                spec.state_keys().map(|(state, _)| format!("{}.{state}", spec.name))
            });
            LookupError::UnknownState { name, known: known.collect() }
        })
    }

    pub fn typed<K: Tuple + Key, V: Tuple>(&self, key: &K) -> Result<Lookup<V>, LookupError> {
        let (own, given) = (self.state.outlines(), Queryable::outlines_of::<K, V>());
        if own != given {
            let ([key, value], [given_key, given_value]) = (own, given);
            return Err(self.wrong_type(format!(
                "has {value} by {key}, not {given_value} by {given_key}; name its own types, or ask for JSON"
            )));
        }
        let key = EncodedKey::new(key).map_err(|error| self.unreadable(error))?;
        self.read(key, codec::decode)
    }

    pub fn json(&self, key: &str) -> Result<Lookup<Value>, LookupError> {
        let key = (self.state.parse_key)(key).map_err(|cause| {
            let is_json = serde_json::from_str::<Value>(key).is_ok();
            let hint = if is_json {
                "give one of that type"
            } else {
                "write it as JSON, in which text has quotes"
            };
            let [key, _] = self.state.outlines();
            self.wrong_type(format!("has keys of type {key}, which this is not ({cause}); {hint}"))
        })?;
        self.read(key, |bytes| self.state.value.to_json(bytes))
    }

    fn read<V>(
        &self,
        key: EncodedKey,
        decode: impl FnOnce(&mut &[u8]) -> Result<V, codec::Error>,
    ) -> Result<Lookup<V>, LookupError> {
        let found = self.ask(key)?.map_err(|cause| self.unreadable(cause))?;
        let value = found.value.map(|bytes| decode(&mut &bytes[..])).transpose();
        Ok(Lookup {
            value: value.map_err(|error| self.unreadable(error))?,
            is_checkpointed: found.is_checkpointed && self.job.attempt().has_store(),
        })
    }

    fn ask(&self, key: EncodedKey) -> Result<Answer, LookupError> {
        let (job, state, tasks) = (self.job, self.position, self.job.layout.tasks(self.component));
        let (task, began) = (tasks[self.state.owner(&key, tasks.len())], Instant::now());
        let (sender, answers) = mpsc::sync_channel(1);
        let ticket = job.askers.admit(sender.clone());
        while began.elapsed() < PATIENCE {
            if job.outcome().is_some() {
                return Err(LookupError::Ended(job.layout.name.clone()));
            }
            let (key, sender) = (key.bytes.clone(), sender.clone());
            match job.attempt().tasks.get(task) {
                TaskEntry::Local(task) => {
                    let reply = Box::new(move |answer| drop(sender.try_send(answer)));
                    task.ask(Question { state, key, reply });
                }
                TaskEntry::Remote(remote) if remote.link.is_up() => {
                    remote.link.send(&Message::AskState {
                        ticket: ticket.number,
                        task,
                        state,
                        key,
                    });
                }
                TaskEntry::Remote(_) => {}
            }
            if let Ok(answer) = answers.recv_timeout(ASK_AGAIN_AFTER) {
                return Ok(answer);
            }
        }
        let (bolt, worker) =
            (job.layout.spec(task).name.to_string(), job.layout.placement(task).worker);
        Err(LookupError::NoAnswer { bolt, task, worker, waited: PATIENCE })
    }

    fn wrong_type(&self, why: String) -> LookupError {
        LookupError::WrongType { state: self.name.clone(), why }
    }

    fn unreadable(&self, cause: impl ToString) -> LookupError {
        LookupError::Unreadable { state: self.name.clone(), cause: cause.to_string() }
    }
}
