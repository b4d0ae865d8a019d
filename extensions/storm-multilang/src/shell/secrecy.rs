//! The redacted values that a child has been sent. Whatever it says may quote them: pystorm reports
//! an exception with the whole tuple.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use storm_core::Secrets;

/// A child may speak of a tuple after it has settled it, as in a traceback at its exit.
const RECENT: usize = 256;

#[derive(Clone, Default)]
pub struct Secrecy(Arc<Mutex<Sent>>);

#[derive(Default)]
struct Sent {
    recent: VecDeque<Arc<Secrets>>,
    /// Those before, for as long as the child has not settled them.
    older: VecDeque<Weak<Secrets>>,
}

impl Secrecy {
    /// They are hidden while they are recent, and for as long as the result is kept.
    pub fn hide(&self, secrets: Secrets) -> Option<Arc<Secrets>> {
        let secrets = (!secrets.is_empty()).then(|| Arc::new(secrets))?;
        let Sent { recent, older } = &mut *self.0.lock();
        recent.push_back(secrets.clone());
        if recent.len() > RECENT {
            older.extend(recent.pop_front().as_ref().map(Arc::downgrade));
            // Pruned only when it would have to grow, so that this costs little per tuple.
            if older.len() == older.capacity() {
                older.retain(|secrets| secrets.strong_count() > 0);
                older.reserve(older.len());
            }
        }
        Some(secrets)
    }

    pub fn scrub(&self, text: &str) -> String {
        self.scrub_with(usize::MAX, text)
    }

    /// For routine logs. A child may write one for each of the thousands of tuples in its batch.
    pub fn scrub_recent(&self, text: &str) -> String {
        self.scrub_with(0, text)
    }

    fn scrub_with(&self, most_older: usize, text: &str) -> String {
        let all: Vec<_> = {
            let Sent { recent, older } = &*self.0.lock();
            let older = older.iter().take(most_older).filter_map(Weak::upgrade);
            older.chain(recent.iter().cloned()).collect()
        };
        all.iter().map(|secrets| &**secrets).collect::<Secrets>().scrub(text)
    }
}
