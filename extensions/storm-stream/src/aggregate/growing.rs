//! An accumulator that may grow large, and is still cheap to copy.
//!
//! A call that may be undone copies its key's state first. For a set that gains an item with each tuple,
//! that would be quadratic. So the copies of a large accumulator share it, and each remembers how many
//! tuples it had. One that is read after it has been left behind is made again from those tuples.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fmt, mem};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::ByteBuf;
use storm_core::{Tuple, codec};
use storm_macros::tuple;

/// Up to this many bytes, copying is as cheap as sharing.
const LARGE: usize = 1_024;
/// Measuring may visit every item, so it is done once in so many tuples.
const MEASURE_EVERY: u8 = 16;
/// A history has a tuple for so many bytes of the accumulator, which spreads the cost of starting the next.
const BYTES_PER_TUPLE: usize = 64;

/// How a `C` adds a tuple to an accumulator.
type Add<C, V, T> = fn(&C, &mut V, T);

#[tuple]
pub enum Growing<V: Tuple> {
    /// With the number of tuples since it was measured.
    Small(V, u8),
    Large(Shared<V>),
}

impl<V: Tuple> Growing<V> {
    #[inline]
    pub(super) fn new(value: V) -> Self {
        Self::Small(value, 0)
    }

    #[inline]
    pub(super) fn add<C, T>(&mut self, by: &C, add: Add<C, V, T>, tuple: T)
    where
        C: Clone + Send + 'static,
        T: Clone + Send + 'static,
    {
        let (value, added) = match self {
            Self::Small(value, added) => (value, added),
            Self::Large(shared) => return shared.add(by, add, tuple),
        };
        add(by, value, tuple);
        if mem::needs_drop::<V>() {
            *added = (*added + 1) % MEASURE_EVERY;
            if *added == 0 && value.heap_bytes() > LARGE {
                *self = Self::Large(Shared::new(value.clone(), None));
            }
        }
    }

    #[inline]
    pub(super) fn into_inner(self) -> V {
        match self {
            Self::Small(value, _) => value,
            Self::Large(shared) => shared.read(V::clone),
        }
    }
}

#[derive(Clone)]
pub struct Shared<V> {
    inner: Arc<Mutex<Inner<V>>>,
    /// How many tuples of the history this copy has had.
    version: usize,
}

struct Inner<V> {
    /// Without a history, it is changed only while there is one copy.
    latest: V,
    /// That of `latest`, or `None` if adding to it panicked.
    version: Option<usize>,
    history: Option<Box<dyn Replay<V>>>,
}

struct History<C, V, T> {
    first: V,
    tuples: Vec<T>,
    most: usize,
    by: C,
    add: Add<C, V, T>,
}

trait Replay<V>: Any + Send {
    fn replay(&self, version: usize) -> V;
}

impl<C: Send + 'static, V: Tuple, T: Clone + Send + 'static> Replay<V> for History<C, V, T> {
    fn replay(&self, version: usize) -> V {
        let mut value = self.first.clone();
        for tuple in &self.tuples[..version] {
            (self.add)(&self.by, &mut value, tuple.clone());
        }
        value
    }
}

impl<V: Tuple> Shared<V> {
    fn new(latest: V, history: Option<Box<dyn Replay<V>>>) -> Self {
        Self {
            inner: Arc::new(Mutex::new(Inner { latest, version: Some(0), history })),
            version: 0,
        }
    }

    fn read<R>(&self, read: impl FnOnce(&V) -> R) -> R {
        let inner = lock(&self.inner);
        match inner.history.as_ref().filter(|_| inner.version != Some(self.version)) {
            Some(history) => read(&history.replay(self.version)),
            None => read(&inner.latest),
        }
    }

    fn add<C, T>(&mut self, by: &C, add: Add<C, V, T>, tuple: T)
    where
        C: Clone + Send + 'static,
        T: Clone + Send + 'static,
    {
        let (is_copied, mut guard) = (Arc::strong_count(&self.inner) > 1, lock(&self.inner));
        let Inner { latest, version, history } = &mut *guard;
        if *version == Some(self.version) {
            if !is_copied {
                *history = None;
                return add(by, latest, tuple);
            }
            let history = history.as_deref_mut().and_then(|it| (it as &mut dyn Any).downcast_mut());
            if let Some(History::<C, V, T> { tuples, most, .. }) = history
                && tuples.len() < *most
            {
                *version = None;
                add(by, latest, tuple.clone());
                tuples.push(tuple);
                (self.version, *version) = (tuples.len(), Some(tuples.len()));
                return;
            }
        }
        drop(guard);
        let mut first = self.read(V::clone);
        add(by, &mut first, tuple);
        let (latest, most) = (first.clone(), first.heap_bytes() / BYTES_PER_TUPLE);
        let history = History { first, tuples: Vec::new(), most, by: by.clone(), add };
        *self = Self::new(latest, Some(Box::new(history)));
    }
}

/// `version` tells of a panic.
fn lock<V>(inner: &Mutex<Inner<V>>) -> MutexGuard<'_, Inner<V>> {
    inner.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<V: Tuple> fmt::Debug for Shared<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.read(|value| value.fmt(f))
    }
}

impl<V: Tuple> codec::Proxy for Shared<V> {
    type Held = V;

    fn lend<R>(&self, read: impl FnOnce(&V) -> R) -> R {
        self.read(read)
    }

    fn holding(value: V) -> Self {
        Self::new(value, None)
    }
}

/// In the tuples' own encoding, which is exact whatever the type's serde attributes say.
impl<V: Tuple> Serialize for Shared<V> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut bytes = Vec::new();
        self.read(|value| codec::encode(value, &mut bytes)).map_err(serde::ser::Error::custom)?;
        out.serialize_bytes(&bytes)
    }
}

impl<'de, V: Tuple> Deserialize<'de> for Shared<V> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let bytes = ByteBuf::deserialize(input)?;
        let value = codec::decode(&mut &bytes[..]).map_err(serde::de::Error::custom)?;
        Ok(Self::new(value, None))
    }
}
