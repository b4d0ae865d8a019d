//! The steps that keep no state, and so fuse. Each task has its own clone of a step's closure.

use std::fmt::{Debug, Display};

use storm_core::Fault;

use super::node::Node;
use super::step::Emitter;
use super::stream::Stream;

impl<T: 'static, Late> Stream<T, Late> {
    /// Replaces each value.
    #[track_caller]
    pub fn map<U: 'static>(
        self,
        mut map: impl FnMut(T) -> U + Clone + Send + 'static,
    ) -> Stream<U> {
        self.add_step("map", move |value, out| out.emit(map(value)))
    }

    /// Keeps the values that pass the test.
    #[track_caller]
    pub fn filter(self, mut test: impl FnMut(&T) -> bool + Clone + Send + 'static) -> Stream<T> {
        self.add_step("filter", move |value, out| {
            if test(&value) {
                out.emit(value);
            }
        })
    }

    /// Replaces each value, or drops it.
    #[track_caller]
    pub fn filter_map<U: 'static>(
        self,
        mut map: impl FnMut(T) -> Option<U> + Clone + Send + 'static,
    ) -> Stream<U> {
        self.add_step("filter_map", move |value, out| {
            map(value).into_iter().for_each(|it| out.emit(it))
        })
    }

    /// Replaces each value with any number. To borrow from it meanwhile, use [`expand`](Self::expand).
    #[track_caller]
    pub fn flat_map<I: IntoIterator<Item: 'static>>(
        self,
        map: impl FnMut(T) -> I + Clone + Send + 'static,
    ) -> Stream<I::Item> {
        self.add_flat_map("flat_map", map)
    }

    /// Replaces each value with those that `expand` emits.
    #[track_caller]
    pub fn expand<U: 'static>(
        self,
        expand: impl FnMut(T, &mut Emitter<'_, U>) + Clone + Send + 'static,
    ) -> Stream<U> {
        self.add_apply::<U, true>("expand", expand)
    }

    /// Shows each value to `look` as it passes.
    #[track_caller]
    pub fn inspect(self, mut look: impl FnMut(&T) + Clone + Send + 'static) -> Stream<T> {
        self.add_step("inspect", move |value, out| {
            look(&value);
            out.emit(value);
        })
    }

    /// Replaces each value, or fails as a bolt's `execute` would. The error may be a [`Fault`].
    #[track_caller]
    pub fn try_map<U: 'static, E: Display + 'static>(
        self,
        mut map: impl FnMut(T) -> Result<U, E> + Clone + Send + 'static,
    ) -> Stream<U> {
        self.add_fallible("try_map", move |value, out| map(value).map(|it| out.emit(it)))
    }

    /// An [`expand`](Self::expand) that can fail.
    #[track_caller]
    pub fn try_expand<U: 'static, E: Display + 'static>(
        self,
        expand: impl FnMut(T, &mut Emitter<'_, U>) -> Result<(), E> + Clone + Send + 'static,
    ) -> Stream<U> {
        self.add_fallible("try_expand", expand)
    }

    /// Ends the chain in a closure. After a failure or a restart, it may see a value again.
    #[track_caller]
    pub fn for_each(self, mut take: impl FnMut(T) + Clone + Send + 'static) -> Node<()> {
        self.add_step("for_each", move |value, _| take(value)).end()
    }

    /// A [`for_each`](Self::for_each) that can fail.
    #[track_caller]
    pub fn try_for_each<E: Display + 'static>(
        self,
        mut take: impl FnMut(T) -> Result<(), E> + Clone + Send + 'static,
    ) -> Node<()> {
        self.add_fallible("try_for_each", move |value, _| take(value)).end()
    }

    /// Ends the chain by writing each value to standard output.
    #[track_caller]
    pub fn print(self) -> Node<()>
    where
        T: Debug,
    {
        self.add_step("print", |value, _| println!("{value:?}")).end()
    }

    #[track_caller]
    fn add_flat_map<I: IntoIterator<Item: 'static>>(
        self,
        name: &'static str,
        mut map: impl FnMut(T) -> I + Clone + Send + 'static,
    ) -> Stream<I::Item> {
        self.add_apply::<_, true>(name, move |value, out| {
            for item in map(value) {
                out.emit(item);
                if out.has_failed() {
                    break;
                }
            }
        })
    }

    #[track_caller]
    fn add_fallible<U: 'static, E: Display + 'static>(
        self,
        name: &'static str,
        mut apply: impl FnMut(T, &mut Emitter<'_, U>) -> Result<(), E> + Clone + Send + 'static,
    ) -> Stream<U> {
        let stream = self.add_step(name, move |value, out| {
            if let Err(error) = apply(value, out) {
                out.fail(Fault::from_any(&error));
            }
        });
        stream.fallible()
    }
}

impl<K: 'static, V: 'static, Late> Stream<(K, V), Late> {
    /// Replaces the second of each pair.
    #[track_caller]
    pub fn map_values<U: 'static>(
        self,
        mut map: impl FnMut(V) -> U + Clone + Send + 'static,
    ) -> Stream<(K, U)> {
        self.add_step("map_values", move |(key, value), out| out.emit((key, map(value))))
    }

    /// Replaces each pair with one for each item that its second gives.
    #[track_caller]
    pub fn flat_map_values<I: IntoIterator<Item: 'static>>(
        self,
        mut map: impl FnMut(V) -> I + Clone + Send + 'static,
    ) -> Stream<(K, I::Item)>
    where
        K: Clone,
    {
        self.add_flat_map("flat_map_values", move |(key, value)| {
            map(value).into_iter().map(move |item| (key.clone(), item))
        })
    }
}

impl Stream<()> {
    fn end(self) -> Node<()> {
        let node = Node::new(&self.flow(), self.senders()[0], ());
        self.discard();
        node
    }
}
