//! Tuples on their way from some components to the next.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use storm_core::grouping::Grouping;
use storm_core::topology::{BoltNode, Grouped, Options};
use storm_core::{Accepts, Bolt, Context, DeadLetter, Execute, Fault, Load, MetBy, Source};
use storm_core::{Blocking, TopologyBuilder, Tuple};
use storm_grouping::Shuffle;

use super::fused::Group;
use super::plan::{Input, Plan, Width, free_name};
use super::route::{Forward, Route};
use super::step::Port;

pub(super) type Handle<T> = storm_core::topology::Stream<T, Grouped>;

/// A union has several legs.
pub(super) struct Wire<T> {
    legs: Vec<Leg<T>>,
    pub width: Width,
    /// Kept from where `T` was known to be a tuple, since steps do not ask that of it.
    open: fn(Self, &mut Plan) -> (Group, Port<T>),
}

struct Leg<T> {
    origin: Rc<Origin<T>>,
    route: Option<Route<T>>,
    /// Each is told of the bolts that take the leg, for their dead letters.
    watchers: Vec<Rc<dyn Fn(BoltNode<()>)>>,
}

struct Origin<T> {
    label: String,
    streams: RefCell<Vec<Handle<T>>>,
    is_taken: Cell<bool>,
}

impl<T: 'static> Wire<T> {
    pub fn label(&self) -> &str {
        &self.legs[0].origin.label
    }

    pub fn senders(&self) -> Vec<usize> {
        self.legs.iter().flat_map(|leg| leg.origin.senders()).collect()
    }

    /// Feeds it to a new fused bolt.
    pub fn open(self, plan: &mut Plan) -> (Group, Port<T>) {
        (self.open)(self, plan)
    }

    pub fn discard(self, plan: &mut Plan) {
        for Leg { origin, .. } in self.legs {
            origin.is_taken.set(true);
            plan.loose_ends.push(Box::new(move |builder| {
                origin.streams.borrow().iter().for_each(|&stream| builder.discard(stream));
            }));
        }
    }
}

impl<T: Tuple> Wire<T> {
    pub fn new(label: String, streams: Vec<Handle<T>>) -> Self {
        let origin = Rc::new(Origin { label, streams: streams.into(), is_taken: false.into() });
        let legs = vec![Leg { origin, route: None, watchers: Vec::new() }];
        Self { legs, width: Width::Inherited, open: Self::open_group }
    }

    fn open_group(self, plan: &mut Plan) -> (Group, Port<T>) {
        let name = free_name(&plan.builder, format!("{}-steps", self.label()));
        let (group, node, port) = Group::open(&mut plan.builder, &name, self.label().to_owned());
        self.feed(plan, node, group.position);
        (group, port)
    }

    pub fn shares_a_stream_with(&self, other: &Self) -> bool {
        self.legs.iter().any(|leg| other.legs.iter().any(|it| Rc::ptr_eq(&it.origin, &leg.origin)))
    }

    pub fn merge(&mut self, other: Self) {
        self.legs.extend(other.legs);
        self.width = self.width.max(other.width);
    }

    pub fn route_by(&mut self, route: &Route<T>) {
        self.legs.iter_mut().for_each(|leg| leg.route = Some(route.clone()));
    }

    /// Those of its tuples that the bolts which take it give up on.
    pub fn dead_letters(&mut self) -> Wire<DeadLetter<T>> {
        let letters = Wire::new(format!("{}-letters", self.label()), Vec::new());
        let origin = letters.legs[0].origin.clone();
        let watcher = Rc::new(move |bolt: BoltNode<()>| {
            let stream = bolt.dead_letters::<T>();
            if !origin.senders().contains(&stream.sender()) {
                origin.streams.borrow_mut().push(stream);
            }
        });
        self.legs.iter_mut().for_each(|leg| leg.watchers.push(watcher.clone()));
        letters
    }

    /// Feeds it to a bolt that needs no key.
    pub fn feed<B: Bolt + Accepts<T, B::Mode>>(
        self,
        plan: &mut Plan,
        bolt: BoltNode<B>,
        at: usize,
    ) {
        self.feed_by(plan, bolt, at, |route| route);
    }

    /// `grouping` is given the route that the edge would otherwise have.
    pub fn feed_by<B, G: Grouping<T>, Needs: MetBy<G, T>>(
        self,
        plan: &mut Plan,
        bolt: BoltNode<B>,
        at: usize,
        grouping: impl Fn(Route<T>) -> G + Clone + 'static,
    ) where
        B: Bolt + Accepts<T, B::Mode, Needs>,
    {
        for Leg { origin, route, watchers } in self.legs {
            origin.is_taken.set(true);
            watchers.iter().for_each(|watcher| watcher(bolt.untyped()));
            let (shared, grouping) = (origin.clone(), grouping.clone());
            let connect = move |builder: &mut TopologyBuilder, is_chosen: bool| {
                for &stream in origin.streams.borrow().iter() {
                    let tasks = |at: usize| builder.graph().components[at].options.task_count();
                    let spreads = is_chosen && tasks(at) > tasks(stream.sender());
                    let route = route.clone().unwrap_or_else(|| match spreads {
                        true => Route::new(Shuffle::default()),
                        false => Route::new(Forward::default()),
                    });
                    builder.connect(stream.to(&bolt), grouping(route));
                }
            };
            let (senders, connect) = (Box::new(move || shared.senders()), Box::new(connect));
            plan.inputs.entry(at).or_default().push(Input { width: self.width, senders, connect });
        }
    }

    /// Unless something takes it, its first tuple ends the run as a late one.
    pub fn guard(&self, plan: &mut Plan) {
        let origin = self.legs[0].origin.clone();
        plan.loose_ends.push(Box::new(move |builder| {
            if !origin.is_taken.get() {
                let name = free_name(builder, origin.label.clone());
                let guard = builder.bolt(&name, Options::default(), LateGuard(None));
                for stream in origin.streams.borrow().iter() {
                    builder.connect(stream.to(&guard), Route::new(Forward::default()));
                }
            }
        }));
    }
}

impl<T> Origin<T> {
    fn senders(&self) -> Vec<usize> {
        self.streams.borrow().iter().map(Handle::sender).collect()
    }
}

impl<T> Clone for Wire<T> {
    fn clone(&self) -> Self {
        let legs = self.legs.iter().map(|Leg { origin, route, watchers }| Leg {
            origin: origin.clone(),
            route: route.clone(),
            watchers: watchers.clone(),
        });
        Self { legs: legs.collect(), width: self.width, open: self.open }
    }
}

/// An error from `execute` would only make a dead letter, so it ends the run from `poll`.
#[derive(Clone)]
struct LateGuard(Option<Fault>);

impl Bolt for LateGuard {
    type Outputs = ();
    type Mode = Blocking;

    const TICKS: bool = false;

    fn poll(&mut self, _: bool, _: &Context) -> Result<Load, Fault> {
        self.0.clone().map_or(Ok(Load::Idle), Err)
    }
}

impl<T: Tuple> Execute<T> for LateGuard {
    fn execute(
        &mut self,
        input: storm_core::Input<'_, T>,
        _: &mut (),
        source: &Source,
        _: &Context,
    ) -> Result<(), Fault> {
        self.0.get_or_insert_with(|| {
            Fault::permanent(format_args!(
                "{:.200} came too late for `{}`. Use the stream that `with_late` gives, call \
                 `discard_late`, or raise the source's `disorder`",
                format!("{:?}", input.take()),
                source.component(),
            ))
        });
        Ok(())
    }
}
