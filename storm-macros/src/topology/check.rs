//! The checks that need only tokens. Each stage runs only if those before it passed, since a wrong
//! name also leaves a bolt with no input, and one slip should be one error.

use proc_macro2::{Ident, Span};
use syn::ext::IdentExt;
use syn::{Expr, ExprLit, Lit};

use super::parse::{Component, Edge, Topology};
use crate::support::{Errors, Kind, suggest};

const SPOUT_OPTIONS: &[&str] = &[
    "executors",
    "tasks",
    "shared_pool",
    "message_timeout",
    "max_pending",
    "at_least_once",
    "read_first",
    "disorder",
    "idle_after",
    "max_drift",
    "max_lead",
    "open_ended",
];
const BOLT_OPTIONS: &[&str] = &[
    "executors",
    "tasks",
    "shared_pool",
    "queue_capacity",
    "tick",
    "concurrency",
    "ordered",
    "timeout",
    "retries",
];

pub fn check(topology: &Topology) -> syn::Result<()> {
    [declarations, ends, inputs, cycles].into_iter().try_for_each(|stage| {
        let mut errors = Errors::default();
        stage(topology, &mut errors);
        errors.into_result()
    })
}

fn declarations(topology: &Topology, errors: &mut Errors) {
    for (at, component) in topology.components.iter().enumerate() {
        let name = &component.name;
        if topology.position(name) != Some(at) {
            errors.at(name, format!("there is already a component called `{name}`; rename one"));
        }
        options(component, errors);
        if let Expr::Closure(closure) = &component.instance
            && closure.inputs.len() != 1
        {
            errors.at(
                closure,
                "this closure must take the task's context, as in `|ctx| ..` or `|_| ..`",
            );
        }
    }
    // With bolts but no spout, some bolt has no input or is on a cycle, and is reported for that.
    if topology.components.is_empty() {
        errors.add(syn::Error::new(
            Span::call_site(),
            "a topology needs a spout, as in `spout name = expr;`",
        ));
    }
}

fn options(Component { kind, name, options, .. }: &Component, errors: &mut Errors) {
    let known = if *kind == Kind::Spout { SPOUT_OPTIONS } else { BOLT_OPTIONS };
    for (at, (option, value)) in options.iter().enumerate() {
        if !known.iter().any(|known| option == known) {
            errors.at(
                option,
                format!(
                    "a {kind} has no option `{option}`; {}",
                    suggest(&option.to_string(), known)
                ),
            );
        } else if options[..at].iter().any(|(earlier, _)| earlier == option) {
            errors.at(option, format!("`{option}` is given twice; remove one"));
        } else if literal(value) == Some(0) {
            errors.at(value, format!("`{option}` of `{name}` must be at least 1"));
        }
    }
    let given = |wanted| {
        options
            .iter()
            .find(|(option, _)| option == wanted)
            .and_then(|(_, value)| Some((value, literal(value)?)))
    };
    if let (Some((place, executors)), Some((_, tasks @ 1..))) = (given("executors"), given("tasks"))
        && executors > tasks
    {
        let problem = format!("`{name}` has more executors ({executors}) than tasks ({tasks})");
        errors.at(place, format!("{problem}; each executor needs a task, so raise `tasks`"));
    }
}

fn literal(expr: &Expr) -> Option<u128> {
    match expr {
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => number.base10_parse().ok(),
        Expr::Group(group) => literal(&group.expr),
        _ => None,
    }
}

fn ends(topology: &Topology, errors: &mut Errors) {
    let names: Vec<_> =
        topology.components.iter().map(|component| component.name.unraw().to_string()).collect();
    let edges =
        topology.edges.iter().flat_map(|edge| [(&edge.from.component, false), (&edge.to, true)]);
    for (name, receives) in
        edges.chain(topology.discards.iter().map(|stream| (&stream.component, false)))
    {
        match topology.position(name) {
            None => errors.at(
                name,
                format!("there is no component `{name}`; {}", suggest(&name.to_string(), &names)),
            ),
            Some(at) if receives && topology.components[at].kind == Kind::Spout => {
                errors.at(
                    name,
                    format!("`{name}` is a spout, and takes no input; an edge must end at a bolt"),
                );
            }
            Some(_) => {}
        }
    }
}

fn inputs(topology: &Topology, errors: &mut Errors) {
    for Component { name, .. } in
        topology.components.iter().filter(|component| component.kind == Kind::Bolt)
    {
        let inputs: Vec<_> = topology.edges.iter().filter(|edge| same(&edge.to, name)).collect();
        if inputs.iter().all(|edge| edge.feedback.is_some()) {
            errors.at(
                name,
                format!(
                    "bolt `{name}` has no input; add an edge such as `source => {name} by shuffle;`, \
                     or declare it with `spout`"
                ),
            );
        }
        for (at, Edge { from, to, .. }) in inputs.iter().enumerate() {
            if inputs[..at].iter().any(|earlier| {
                same(&earlier.from.component, &from.component) && earlier.from.name == from.name
            }) {
                errors
                    .at(to, format!("`{name}` already subscribes to this stream; remove one edge"));
            }
        }
    }
}

fn cycles(topology: &Topology, errors: &mut Errors) {
    let mut forward: Vec<&Edge> = Vec::new();
    for edge in topology.edges.iter().filter(|edge| edge.feedback.is_none()) {
        let (from, to) = (&edge.from.component, &edge.to);
        if reaches(&forward, to, from) {
            let remedy = "put `feedback` before this edge, so that the cycle cannot deadlock";
            errors.at(to, format!("`{from} => {to}` closes a cycle; {remedy}"));
        } else {
            forward.push(edge);
        }
    }
    let all: Vec<_> = topology.edges.iter().collect();
    for edge in &topology.edges {
        if let Some(keyword) =
            edge.feedback.filter(|_| !reaches(&all, &edge.to, &edge.from.component))
        {
            errors.at(keyword, "this edge closes no cycle, and `feedback` would exempt it from backpressure; remove the word");
        }
    }
}

fn reaches(edges: &[&Edge], start: &Ident, goal: &Ident) -> bool {
    let (mut reached, mut next) = (vec![start], 0);
    while let Some(&from) = reached.get(next) {
        if same(from, goal) {
            return true;
        }
        for edge in edges.iter().filter(|edge| same(&edge.from.component, from)) {
            if !reached.contains(&&edge.to) {
                reached.push(&edge.to);
            }
        }
        next += 1;
    }
    false
}

fn same(left: &Ident, right: &Ident) -> bool {
    left.unraw() == right.unraw()
}
