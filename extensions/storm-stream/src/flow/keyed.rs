//! A stream with a key.

use storm_core::topology::{BoltNode, Grouped};
use storm_core::{Accepts, Bolt, DefaultStream, MetBy, StateKey, Tuple, TypedOutput};
use storm_grouping::KeyBy;

use super::node::Node;
use super::plan::Flow;
use super::stream::Stream;

/// A stream whose values with equal keys meet on one task, and share state there.
#[must_use = "a key does nothing until a step such as `count`, `window` or `via` uses it"]
pub struct Keyed<K, T> {
    pub(super) stream: Stream<T>,
    pub(super) key: KeyBy<T, K>,
}

impl<T: 'static, Late> Stream<T, Late> {
    /// Gives each value a key. `key` may be called more than once, and must give the same each time.
    pub fn key_by<K: StateKey>(self, key: impl Fn(&T) -> K + Send + Sync + 'static) -> Keyed<K, T> {
        Keyed { stream: self.and_late(()), key: KeyBy::new(key) }
    }

    /// The same for a key that is part of the value, which saves copying it.
    pub fn key_by_ref<K: StateKey>(
        self,
        key: impl Fn(&T) -> &K + Send + Sync + 'static,
    ) -> Keyed<K, T> {
        Keyed { stream: self.and_late(()), key: KeyBy::borrowed(key) }
    }

    /// Gives every value the key `()`, for an aggregate over the whole stream, on one task.
    pub fn all(self) -> Keyed<(), T> {
        self.key_by(|_| ())
    }
}

impl<K: StateKey, V: 'static, Late> Stream<(K, V), Late> {
    /// Keys each pair by its first.
    pub fn by_key(self) -> Keyed<K, (K, V)> {
        self.key_by_ref(|pair| &pair.0)
    }
}

impl<K: StateKey, T: 'static> Keyed<K, T> {
    pub(crate) fn flow(&self) -> Flow {
        self.stream.flow()
    }

    /// Passes it through a bolt, whose state is by this key, and goes on with its default stream.
    pub fn via<B, O, Needs>(self, name: &str, bolt: B) -> Stream<O::Tuple>
    where
        T: Tuple,
        B: Bolt<Outputs: DefaultStream<O>> + Accepts<T, B::Mode, Needs> + Clone,
        O: TypedOutput<Addressing = Grouped>,
        Needs: MetBy<KeyBy<T, K>, T>,
    {
        self.sink(name, bolt).output()
    }

    /// Feeds it to a bolt by this key.
    pub fn sink<B, Needs>(self, name: &str, bolt: B) -> Node<BoltNode<B>>
    where
        T: Tuple,
        B: Bolt + Accepts<T, B::Mode, Needs> + Clone,
        Needs: MetBy<KeyBy<T, K>, T>,
    {
        let node = self.flow().bolt(name, bolt);
        node.keyed_input(self);
        node
    }
}

impl<B: Bolt> Node<BoltNode<B>> {
    /// Feeds it a stream by its key.
    #[track_caller]
    pub fn keyed_input<K: StateKey, T: Tuple, Needs>(&self, keyed: Keyed<K, T>) -> &Self
    where
        B: Accepts<T, B::Mode, Needs>,
        Needs: MetBy<KeyBy<T, K>, T>,
    {
        self.input_by(keyed.stream, keyed.key)
    }
}

impl<K, T: Clone + 'static> Clone for Keyed<K, T> {
    fn clone(&self) -> Self {
        Self { stream: self.stream.clone(), key: self.key.clone() }
    }
}
