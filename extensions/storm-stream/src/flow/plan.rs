//! A topology under construction, and what is settled only once all of it is known.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use storm_core::grouping::GroupingSpec;
use storm_core::topology::ComponentKind;
use storm_core::{Topology, TopologyBuilder};

/// Builds a [`Topology`] from chains of steps. Begin each with [`source`](Self::source).
///
/// A clone is the same flow.
#[derive(Clone)]
pub struct Flow(Rc<RefCell<Option<Plan>>>);

#[derive(Default)]
pub(super) struct Plan {
    pub builder: TopologyBuilder,
    /// Each deals with a stream, if nothing has taken it.
    pub loose_ends: Vec<Later>,
    /// By the position of their bolt.
    pub inputs: BTreeMap<usize, Vec<Input>>,
    executors: Option<usize>,
    disorder: Option<Duration>,
}

pub(super) type Later = Box<dyn FnOnce(&mut TopologyBuilder)>;

/// Makes a bolt's edges from one stream. It is told whether the user chose that bolt's parallelism.
pub(super) type Connect = Box<dyn FnOnce(&mut TopologyBuilder, bool)>;

pub(super) struct Input {
    pub width: Width,
    /// Dead letters can be wired before the bolts that make them exist.
    pub senders: Box<dyn Fn() -> Vec<usize>>,
    pub connect: Connect,
}

/// How many executors an input asks its bolt to have. Of several, the one listed last wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Width {
    /// As many as its senders.
    Inherited,
    /// The flow's default.
    Keyed,
    Exactly(usize),
}

impl Width {
    pub fn of(grouping: &GroupingSpec) -> Self {
        match grouping.name {
            "global" => Self::Exactly(1),
            "all" => Self::Inherited,
            _ => Self::Keyed,
        }
    }
}

impl Flow {
    /// An empty flow.
    pub fn new() -> Self {
        Self(Rc::new(RefCell::new(Some(Plan::default()))))
    }

    /// How many executors a keyed step has, unless it says otherwise (as many as feed it).
    #[must_use]
    pub fn executors(self, executors: usize) -> Self {
        self.plan().executors = Some(executors);
        self
    }

    /// The [`disorder`](storm_core::topology::Options::disorder()) of each source whose tuples have
    /// a time, unless it has its own or is read first.
    #[must_use]
    pub fn disorder(self, most: Duration) -> Self {
        self.plan().disorder = Some(most);
        self
    }

    /// Ends the building. Problems are reported by [`Topology::check`], and on submitting.
    pub fn build(self) -> Topology {
        let mut plan = self.0.take().expect(BUILT);
        let is_chosen: Vec<_> = plan.inputs.keys().map(|&bolt| plan.has_chosen(bolt)).collect();
        let mut is_settled = vec![false; plan.builder.graph().components.len()];
        (0..is_settled.len()).for_each(|component| plan.settle(component, &mut is_settled));

        let Plan { mut builder, loose_ends, inputs, .. } = plan;
        loose_ends.into_iter().for_each(|tie| tie(&mut builder));
        for (inputs, is_chosen) in inputs.into_values().zip(is_chosen) {
            inputs.into_iter().for_each(|input| (input.connect)(&mut builder, is_chosen));
        }
        builder.build()
    }

    pub(super) fn plan(&self) -> RefMut<'_, Plan> {
        RefMut::map(self.0.borrow_mut(), |plan| plan.as_mut().expect(BUILT))
    }

    #[track_caller]
    pub(super) fn check_is(&self, other: &Self) {
        assert!(Rc::ptr_eq(&self.0, &other.0), "these belong to different flows; use one `Flow`");
    }
}

const BUILT: &str = "this flow has been built; call `build` last";

impl Default for Flow {
    fn default() -> Self {
        Self::new()
    }
}

impl Plan {
    /// The position of the component that was added last.
    pub fn last(&self) -> usize {
        self.builder.graph().components.len() - 1
    }

    fn has_chosen(&self, bolt: usize) -> bool {
        let options = &self.builder.graph().components[bolt].options;
        options.executors.or(options.tasks).is_some()
    }

    /// Applies the defaults to a component, and first to those that feed it.
    fn settle(&mut self, component: usize, is_settled: &mut [bool]) {
        if std::mem::replace(&mut is_settled[component], true) {
            return;
        }
        let spec = &self.builder.graph().components[component];
        if spec.kind == ComponentKind::Spout {
            let has_time = spec.streams.iter().any(|stream| stream.has_time);
            let default =
                self.disorder.filter(|_| has_time && spec.options.read_first != Some(true));
            let options = self.builder.options_mut(component);
            options.disorder = options.disorder.or(default);
            return;
        }
        let Some(inputs) = self.inputs.get(&component).filter(|_| !self.has_chosen(component))
        else {
            return;
        };
        let senders: Vec<_> = inputs.iter().flat_map(|input| (input.senders)()).collect();
        let (executors, tasks) = match (inputs.iter().map(|it| it.width).max(), self.executors) {
            (Some(Width::Exactly(executors)), _) | (Some(Width::Keyed), Some(executors)) => {
                (Some(executors), None)
            }
            _ => {
                senders.iter().for_each(|&sender| self.settle(sender, is_settled));
                let all = senders.iter().map(|&at| &self.builder.graph().components[at].options);
                let widest = all.max_by_key(|options| options.task_count());
                widest.map_or((None, None), |options| (options.executors, options.tasks))
            }
        };
        let options = self.builder.options_mut(component);
        (options.executors, options.tasks) = (executors, tasks);
    }
}

/// A name for a component that the user has not named: `wanted`, with a number if that is taken.
pub(super) fn free_name(builder: &TopologyBuilder, wanted: String) -> String {
    let numbered = (2..).map(|number| format!("{wanted}-{number}"));
    let mut names = std::iter::once(wanted.clone()).chain(numbered);
    names.find(|name| builder.graph().component(name).is_none()).expect("an endless range")
}
