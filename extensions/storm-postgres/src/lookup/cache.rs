//! The answers for the most recently used keys. One that is still awaited is here too, so that a
//! popular key is asked for once.

use std::hash::Hash;
use std::time::{Duration, Instant};

use hashlink::LruCache;
use parking_lot::Mutex;
use storm_core::Context;
use storm_core::meter::Counter;

use super::pool::Answer;

/// With the time of asking, since the row may have changed at any time after that.
type Entry<R> = (Instant, Answer<R>);

pub struct Cache<K, R> {
    answers: Option<Mutex<LruCache<K, Entry<R>>>>,
    age: Duration,
    hits: Counter,
}

impl<K: Eq + Hash, R> Cache<K, R> {
    pub fn new(size: usize, age: Duration, ctx: &Context) -> Self {
        let answers = (size > 0).then(|| Mutex::new(LruCache::new(size)));
        Self { answers, age, hits: ctx.counter("cache_hits") }
    }

    /// An error is never given twice.
    pub fn get(&self, key: &K, ctx: &Context) -> Option<Answer<R>> {
        let mut answers = self.answers.as_ref()?.lock();
        let (asked, answer) = answers.get(key)?;
        if ctx.now() - *asked >= self.age || answer.get().is_some_and(Result::is_err) {
            return None;
        }
        self.hits.add(1);
        Some(answer.clone())
    }

    pub fn insert(&self, key: K, answer: &Answer<R>, ctx: &Context) {
        if let Some(answers) = &self.answers {
            answers.lock().insert(key, (ctx.now(), answer.clone()));
        }
    }
}
