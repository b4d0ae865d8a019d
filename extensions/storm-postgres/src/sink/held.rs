use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use storm_core::{Field, FieldSpec, Tuple};

/// A tuple that waits for its write. It is kept whole, since its encoding depends on the table,
/// which may change meanwhile. The lock only lets a write borrow a tuple that is not `Sync`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Held<T>(Mutex<T>);

impl<T> Held<T> {
    pub fn new(tuple: T) -> Self {
        Self(Mutex::new(tuple))
    }

    pub fn get(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Clone> Clone for Held<T> {
    fn clone(&self) -> Self {
        Self::new(self.get().clone())
    }
}

impl<T: Tuple> Tuple for Held<T> {
    const FIELDS: &'static [FieldSpec] = &[];

    fn field_at(&self, _: usize) -> Option<Field<'_>> {
        None
    }

    fn heap_bytes(&self) -> usize {
        self.get().heap_bytes()
    }
}
