use storm_core::Topology;
use storm_stream::Flow;
use test_support::{assert_mentions, secs};

use crate::numbers;
use crate::support::{Event, events, replay};

/// A line for each edge, with its bolt's tasks and steps.
fn drawn(topology: &Topology) -> Vec<String> {
    topology.check().unwrap();
    let graph = topology.graph();
    let lines = graph.edges.iter().map(|edge| {
        let (from, to) = (&graph.components[edge.from], &graph.components[edge.to]);
        let (tasks, steps) = (to.options.task_count(), to.steps.join(", "));
        format!("{} -{}-> {} x{tasks} [{steps}]", from.name, edge.grouping.name, to.name)
    });
    lines.collect()
}

#[test]
fn steps_between_two_shuffles_are_one_bolt_that_lists_them() {
    let flow = Flow::new().executors(3);
    let (small, large) = numbers(&flow, 1).map(|n| n + 1).named("next").split(|&n| n < 5);
    small.print();
    large.key_by(|&n| n).count("counts").map(|(_, count)| count).global().print();
    assert_eq!(
        drawn(&flow.build()),
        [
            "numbers -forward-> numbers-steps x1 [next, split, print, combine counts]",
            "numbers-steps -key_by-> counts x3 []",
            "counts -forward-> counts-steps x3 [map]",
            "counts-steps -global-> counts-steps-2 x1 [print]",
        ]
    );
}

#[test]
fn a_key_or_a_union_adds_no_hop() {
    let flow = Flow::new();
    let both = numbers(&flow, 1).union(flow.source("more", replay([1_u64])).executors(2));
    both.key_by(|n| n % 2).reduce("sums", |a, b| a + b).discard();
    assert_eq!(drawn(&flow.build()), ["numbers -key_by-> sums x2 []", "more -key_by-> sums x2 []"]);
}

#[test]
fn tuples_keep_their_order_unless_a_step_is_given_more_tasks() {
    let flow = Flow::new().executors(4);
    let spread = numbers(&flow, 1).map(|n| n).executors(2);
    spread.map_async(async |n| n).named("fetch").all().fold("sum", 0, |sum, n| *sum += n).discard();
    assert_eq!(
        drawn(&flow.build()),
        [
            "numbers -shuffle-> numbers-steps x2 [map]",
            "numbers-steps -forward-> fetch x2 []",
            "fetch -global-> sum x1 []",
        ]
    );
}

#[test]
fn a_flows_disorder_is_for_timed_sources_that_have_none() {
    let flow = Flow::new().disorder(secs(1));
    let timed = |name| flow.source(name, replay::<Event>(events(0, 1, 1, 0)));
    timed("plain")
        .union(timed("own").disorder(secs(2)))
        .union(timed("first").read_first())
        .discard();
    numbers(&flow, 1).discard();
    let topology = flow.build();
    let disorders = topology.graph().components.iter().map(|spec| spec.options.disorder);
    assert_eq!(Vec::from_iter(disorders), [Some(secs(1)), Some(secs(2)), None, None]);
}

#[test]
fn a_stream_that_leads_nowhere_is_refused() {
    let flow = Flow::new();
    let (small, _) = numbers(&flow, 1).split(|&n| n < 5);
    let _ = small.key_by(|&n| n).count("counts");
    let error = flow.build().check().unwrap_err();
    assert_mentions(
        error,
        &["`numbers-steps.split` has no subscriber", "`counts.out`", "`discard`"],
    );
}

#[test]
#[should_panic = "different flows"]
fn streams_of_two_flows_do_not_mix() {
    numbers(&Flow::new(), 1).union(numbers(&Flow::new(), 1)).discard();
}
