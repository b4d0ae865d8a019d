//! A stream: its options, and how steps are added to it.

use std::marker::PhantomData;
use std::time::Duration;

use storm_core::Tuple;
use storm_core::topology::Options;

use super::fused::Group;
use super::plan::Flow;
use super::step::{Apply, Branch, Emitter, Exit, Port};
use super::wire::Wire;

/// The values of type `T` at one point of a [`Flow`]. Clone it to use it twice.
///
/// `T` need be a [`Tuple`] only where it leaves a task. After a window or a join, `Late` holds the
/// stream of late tuples: see [`with_late`](Self::with_late).
#[must_use = "a stream must end in `sink`, `for_each` or `discard`"]
pub struct Stream<T, Late = ()> {
    flow: Flow,
    tap: Tap<T>,
    late: Late,
}

enum Tap<T> {
    Wire(Wire<T>),
    /// With the number of the step that it follows.
    Port(Group, Port<T>, usize),
}

impl<T: 'static> Stream<T> {
    pub(super) fn on_wire(flow: &Flow, wire: Wire<T>) -> Self {
        Self { flow: flow.clone(), tap: Tap::Wire(wire), late: () }
    }

    /// If nothing takes it, its bolt gets a stream with no subscriber, which is refused at submit.
    fn after_step(flow: &Flow, group: &Group, step: usize, name: &'static str) -> (Self, Port<T>) {
        let (port, node) = (Port::new(), group.node);
        let watched = port.clone();
        // It must come before any stream of dead letters.
        flow.plan().loose_ends.insert(
            0,
            Box::new(move |builder| {
                if !watched.is_taken() {
                    builder.add_stream::<()>(node, name);
                }
            }),
        );
        let tap = Tap::Port(group.clone(), port.clone(), step);
        (Self { flow: flow.clone(), tap, late: () }, port)
    }
}

impl<T: 'static, Late> Stream<T, Late> {
    /// The flow that it belongs to.
    pub fn flow(&self) -> Flow {
        self.flow.clone()
    }

    /// Names the last step, for the graph and for errors.
    pub fn named(self, name: &str) -> Self {
        match &self.tap {
            Tap::Port(group, _, step) => {
                name.clone_into(&mut self.flow.plan().builder.steps_mut(group.position)[*step]);
            }
            Tap::Wire(wire) => {
                wire.senders().into_iter().for_each(|it| self.flow.plan().builder.rename(it, name));
            }
        }
        self
    }

    /// Changes the options of the component that makes this stream: a source, a step with state, an
    /// async step, or all the steps that are fused with the last.
    ///
    /// # Panics
    /// For dead letters, if the step that gives up on them has yet to be added.
    #[track_caller]
    pub fn options(self, change: impl Fn(Options) -> Options) -> Self {
        let senders = self.senders();
        assert!(!senders.is_empty(), "nothing makes this stream yet; give a step these options");
        for sender in senders {
            let options = self.flow.plan().builder.options_mut(sender).clone();
            *self.flow.plan().builder.options_mut(sender) = change(options);
        }
        self
    }

    /// Sets the option [`executors`](Options::executors()).
    #[track_caller]
    pub fn executors(self, executors: usize) -> Self {
        self.options(|options| options.executors(executors))
    }

    /// Sets a source's option [`disorder`](Options::disorder()), so that it makes watermarks.
    #[track_caller]
    pub fn disorder(self, most: Duration) -> Self {
        self.options(|options| options.disorder(most))
    }

    /// Sets a source's option [`read_first`](Options::read_first()).
    #[track_caller]
    pub fn read_first(self) -> Self {
        self.options(|options| options.read_first(true))
    }

    /// Sets an async step's option [`concurrency`](Options::concurrency()).
    #[track_caller]
    pub fn concurrency(self, calls: usize) -> Self {
        self.options(|options| options.concurrency(calls))
    }

    /// Sends each value to the one of `N` streams whose position `choose` returns.
    #[track_caller]
    pub fn branch<const N: usize>(
        self,
        choose: impl FnMut(&T) -> usize + Clone + Send + 'static,
    ) -> [Stream<T>; N] {
        self.add_branches("branch", choose)
    }

    /// Divides it into the values that pass the test, and the rest.
    #[track_caller]
    pub fn split(
        self,
        mut test: impl FnMut(&T) -> bool + Clone + Send + 'static,
    ) -> (Stream<T>, Stream<T>) {
        self.add_branches("split", move |value| usize::from(!test(value))).into()
    }

    /// Says that nothing needs its values. The steps so far still run.
    pub fn discard(self) {
        match self.tap {
            Tap::Wire(wire) => wire.discard(&mut self.flow.plan()),
            Tap::Port(_, port, _) => port.mark_taken(),
        }
    }

    pub(super) fn senders(&self) -> Vec<usize> {
        match &self.tap {
            Tap::Wire(wire) => wire.senders(),
            Tap::Port(group, ..) => vec![group.position],
        }
    }

    /// Returns the fused bolt that the step is in, the port before it, and its number.
    #[track_caller]
    pub(super) fn begin_step(self, name: &str) -> (Group, Port<T>, usize) {
        let plan = &mut *self.flow.plan();
        let (group, port) = match self.tap {
            Tap::Wire(wire) => wire.open(plan),
            Tap::Port(group, port, _) => (group, port),
        };
        let step = group.add_step(&mut plan.builder, name);
        (group, port, step)
    }

    #[track_caller]
    pub(super) fn add_step<U: 'static>(
        self,
        name: &'static str,
        apply: impl FnMut(T, &mut Emitter<'_, U>) + Clone + Send + 'static,
    ) -> Stream<U> {
        self.add_apply::<U, false>(name, apply)
    }

    #[track_caller]
    pub(super) fn add_apply<U: 'static, const EXPANDS: bool>(
        self,
        name: &'static str,
        apply: impl FnMut(T, &mut Emitter<'_, U>) + Clone + Send + 'static,
    ) -> Stream<U> {
        let flow = self.flow();
        let (group, port, step) = self.begin_step(name);
        let (stream, next) = Stream::after_step(&flow, &group, step, name);
        port.attach(Box::new(move || {
            Box::new(Apply::<_, _, EXPANDS> {
                apply: apply.clone(),
                step,
                next: next.instantiate(),
            })
        }));
        stream
    }

    #[track_caller]
    fn add_branches<const N: usize>(
        self,
        name: &'static str,
        choose: impl FnMut(&T) -> usize + Clone + Send + 'static,
    ) -> [Stream<T>; N] {
        let flow = self.flow();
        let (group, port, step) = self.begin_step(name);
        let both = [(); N].map(|()| Stream::after_step(&flow, &group, step, name));
        let ports: Vec<_> = both.iter().map(|(_, port)| port.clone()).collect();
        port.attach(Box::new(move || {
            let branches = ports.iter().map(Port::instantiate).collect();
            Box::new(Branch { choose: choose.clone(), step, branches })
        }));
        both.map(|(stream, _)| stream)
    }

    /// Says that the last step can return an error.
    pub(super) fn fallible(self) -> Self {
        if let Tap::Port(group, ..) = &self.tap {
            group.mark_fallible();
        }
        self
    }

    pub(super) fn into_wire(self) -> Wire<T>
    where
        T: Tuple,
    {
        match self.tap {
            Tap::Wire(wire) => wire,
            Tap::Port(group, port, _) => {
                let (stream, position) = group.add_stream(&mut self.flow.plan().builder);
                port.attach(Box::new(move || Box::new(Exit(position, PhantomData))));
                Wire::new(group.label, vec![stream])
            }
        }
    }

    pub(crate) fn and_late<L>(self, late: L) -> Stream<T, L> {
        Stream { flow: self.flow, tap: self.tap, late }
    }
}

impl<T: 'static, L: 'static> Stream<T, Stream<L>> {
    /// Separates the results from the tuples that came too late to be in them. Unless those are used
    /// or discarded, the first of them ends the run.
    pub fn with_late(self) -> (Stream<T>, Stream<L>) {
        (Stream { flow: self.flow, tap: self.tap, late: () }, self.late)
    }

    /// Drops the late tuples. The metrics still count them.
    pub fn discard_late(self) -> Stream<T> {
        let (results, late) = self.with_late();
        late.discard();
        results
    }
}

impl<T: Clone + 'static, Late: Clone> Clone for Stream<T, Late> {
    fn clone(&self) -> Self {
        let tap = match &self.tap {
            Tap::Wire(wire) => Tap::Wire(wire.clone()),
            Tap::Port(group, port, step) => {
                port.copy_with(T::clone);
                Tap::Port(group.clone(), port.clone(), *step)
            }
        };
        Self { flow: self.flow(), tap, late: self.late.clone() }
    }
}
