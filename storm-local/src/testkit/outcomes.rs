//! What has become of the tuples that a harness has fed to a bolt of a stateful topology.
//!
//! There are no trees to say, so the bolt's hooks are matched with the tuples by their `Debug` text.

use storm_core::{AnyTuple, Failure};

/// By the tuple's number.
#[derive(Default)]
pub struct Outcomes(Vec<(String, Outcome)>);

enum Outcome {
    Waiting,
    Acked,
    Retrying(Failure),
    Dead(Failure),
}

impl Outcomes {
    pub fn add(&mut self, tuple: &dyn AnyTuple) {
        self.0.push((format!("{tuple:?}"), Outcome::Waiting));
    }

    /// One try has ended.
    pub fn settle(&mut self, tuple: &dyn AnyTuple, failure: Option<&Failure>) {
        let is_open = |it: &&mut Outcome| matches!(it, Outcome::Waiting | Outcome::Retrying(_));
        if let Some(outcome) = self.of(tuple).find(is_open) {
            *outcome = failure.cloned().map_or(Outcome::Acked, Outcome::Retrying);
        }
    }

    /// The tuple is a dead letter. A bolt that does its own retries has acked it by then.
    pub fn give_up(&mut self, tuple: &dyn AnyTuple, cause: Failure) {
        let mut acked = None;
        for outcome in self.of(tuple) {
            match outcome {
                Outcome::Retrying(why) => return *outcome = Outcome::Dead(why.clone()),
                Outcome::Acked => acked = Some(outcome),
                Outcome::Waiting | Outcome::Dead(_) => {}
            }
        }
        if let Some(outcome) = acked {
            *outcome = Outcome::Dead(cause);
        }
    }

    pub fn acked(&self) -> Vec<usize> {
        (0..self.0.len()).filter(|&number| matches!(self.0[number].1, Outcome::Acked)).collect()
    }

    pub fn failed(&self) -> Vec<(usize, Failure)> {
        let failure = |(number, (_, outcome)): (usize, &(String, Outcome))| match outcome {
            Outcome::Retrying(why) | Outcome::Dead(why) => Some((number, why.clone())),
            Outcome::Waiting | Outcome::Acked => None,
        };
        self.0.iter().enumerate().filter_map(failure).collect()
    }

    fn of(&mut self, tuple: &dyn AnyTuple) -> impl Iterator<Item = &mut Outcome> {
        let text = format!("{tuple:?}");
        self.0.iter_mut().filter(move |(fed, _)| *fed == text).map(|(_, outcome)| outcome)
    }
}
