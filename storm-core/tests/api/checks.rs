//! Each `Problem` that `Topology::check` can find.

use std::time::Duration;

use storm_core::TopologyBuilder;
use storm_core::topology::{BoltNode, Grouped, Options, Problem, Stream};
use storm_grouping::{Fields, Global, field};

use crate::by_hand::{Increment, Numbers};

/// A builder that starts with the spout `numbers`.
struct Draft {
    builder: TopologyBuilder,
    numbers: Stream<u64, Grouped>,
}

impl Draft {
    fn new(options: Options) -> Self {
        let mut builder = TopologyBuilder::new();
        let numbers = builder.spout("numbers", options, Numbers(0..0)).output();
        Self { builder, numbers }
    }

    fn plain() -> Self {
        Self::new(Options::default())
    }

    /// Adds a bolt that subscribes to the spout.
    fn bolt(&mut self, name: &str, options: Options) -> BoltNode<Increment> {
        let bolt = self.builder.bolt(name, options, Increment);
        self.builder.connect(self.numbers.to(&bolt), Global);
        bolt
    }

    /// The problems, other than unwired streams.
    fn problems(mut self) -> Vec<Problem> {
        self.builder.discard_all();
        problems(self.builder)
    }
}

fn problems(builder: TopologyBuilder) -> Vec<Problem> {
    builder.build().check().map_or_else(|invalid| invalid.problems().to_vec(), |()| Vec::new())
}

fn problems_of_bolt(name: &str, options: Options) -> Vec<Problem> {
    let mut draft = Draft::plain();
    draft.bolt(name, options);
    draft.problems()
}

#[test]
fn a_topology_needs_a_spout() {
    assert_eq!(problems(TopologyBuilder::new()), [Problem::NoSpout]);
}

#[test]
fn names_are_given_and_distinct() {
    assert_eq!(problems_of_bolt("step", Options::default()), []);
    assert_eq!(problems_of_bolt("", Options::default()), [Problem::EmptyName]);
    let repeated = Problem::RepeatedName { component: "numbers".into() };
    assert_eq!(problems_of_bolt("numbers", Options::default()), [repeated]);
}

#[test]
fn each_executor_needs_a_task() {
    let problem =
        Problem::MoreExecutorsThanTasks { component: "step".into(), executors: 3, tasks: 2 };
    assert_eq!(problems_of_bolt("step", Options::default().executors(3).tasks(2)), [problem]);
}

#[test]
fn a_zero_is_one_problem() {
    let zeroes = [
        ("executors", Options::default().executors(0)),
        ("tasks", Options::default().executors(2).tasks(0)),
        ("max_pending", Options::default().max_pending(0)),
        ("message_timeout", Options::default().message_timeout(Duration::ZERO)),
    ];
    for (setting, options) in zeroes {
        let problem = Problem::Zero { place: "`numbers`".into(), setting };
        assert_eq!(Draft::new(options).problems(), [problem]);
    }
}

#[test]
fn an_option_that_would_do_nothing_is_refused() {
    let misplaced = |problems: Vec<Problem>| match problems[..] {
        [Problem::MisplacedOption { option, .. }] => option,
        _ => panic!("{problems:?}"),
    };
    let (plain, second) = (Options::default, Duration::from_secs(1));
    assert_eq!(misplaced(Draft::new(plain().tick(second)).problems()), "tick");
    assert_eq!(misplaced(problems_of_bolt("step", plain().max_pending(1))), "max_pending");
    assert_eq!(misplaced(problems_of_bolt("step", plain().concurrency(2))), "concurrency");
}

#[test]
fn an_absurd_size_is_refused_without_overflow() {
    let problems = problems_of_bolt("step", Options::default().tasks(usize::MAX));
    assert!(matches!(problems[..], [Problem::TooLarge { what: "tasks", .. }]), "{problems:?}");
}

#[test]
fn a_stream_is_wired_or_discarded() {
    let unwired = Problem::Unwired { component: "numbers".into(), stream: "out" };
    assert_eq!(problems(Draft::plain().builder), [unwired]);

    let Draft { mut builder, numbers } = Draft::plain();
    builder.discard(numbers);
    assert_eq!(problems(builder), []);
}

#[test]
fn feedback_alone_is_no_input() {
    let mut draft = Draft::plain();
    let step = draft.builder.bolt("step", Options::default(), Increment);
    draft.builder.connect(step.output().to(&step).feedback(), Global);
    assert_eq!(draft.problems(), [Problem::NoInput { component: "step".into() }]);
}

#[test]
fn a_bolt_subscribes_to_a_stream_once() {
    let mut draft = Draft::plain();
    let step = draft.bolt("step", Options::default());
    draft.builder.connect(draft.numbers.to(&step), Global);
    let (component, bolt) = ("numbers".into(), "step".into());
    assert_eq!(draft.problems(), [Problem::RepeatedEdge { component, stream: "out", bolt }]);
}

#[test]
fn the_keys_into_a_bolt_have_one_type() {
    let mut draft = Draft::plain();
    let step = draft.bolt("step", Options::default());
    let join = draft.builder.bolt("join", Options::default(), Increment);
    draft.builder.connect(draft.numbers.to(&join), Fields::new(field("value", |n: &u64| n)));
    draft.builder.connect(step.output().to(&join), Fields::new(field("flag", |_: &u64| &true)));
    let problem = Problem::MixedKeys { bolt: "join".into(), first: "u64", second: "bool" };
    assert_eq!(draft.problems(), [problem]);
}

#[test]
fn feedback_marks_exactly_the_edges_that_close_a_cycle() {
    let problems_with = |has_forward_edge: bool, is_feedback: bool| {
        let mut draft = Draft::plain();
        let [a, b] = ["a", "b"].map(|name| draft.bolt(name, Options::default()));
        if has_forward_edge {
            draft.builder.connect(a.output().to(&b), Global);
        }
        let back = b.output().to(&a);
        draft.builder.connect(if is_feedback { back.feedback() } else { back }, Global);
        draft.problems()
    };
    assert_eq!(problems_with(true, true), []);
    assert_eq!(problems_with(true, false), [Problem::Cycle { component: "a".into() }]);
    let needless = Problem::NeedlessFeedback { component: "b".into(), bolt: "a".into() };
    assert_eq!(problems_with(false, true), [needless]);
}

#[test]
fn all_problems_are_reported_together() {
    let mut builder = TopologyBuilder::new();
    builder.bolt("step", Options::default().executors(2).tasks(1), Increment);
    let invalid = builder.build().check().unwrap_err();
    assert_eq!(invalid.problems().len(), 4, "{invalid}");
    for problem in invalid.problems() {
        assert!(invalid.to_string().contains(&problem.to_string()));
    }
}
