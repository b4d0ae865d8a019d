//! Describes a task and its topology to a child, in Storm's terms.

use std::path::Path;

use serde_json::{Value, json};
use storm_core::Context;
use storm_core::topology::{ComponentSpec, EdgeSpec, StreamSpec};

use super::Shell;
use crate::values;

/// pystorm makes a named tuple of each stream's fields, which may not have these names.
const PYTHON_KEYWORDS: &str = "and as assert async await break class continue def del elif else \
    except finally for from global if import in is lambda nonlocal not or pass raise return try \
    while with yield";

pub fn handshake(shell: &Shell, ctx: &Context, pid_folder: &Path) -> Value {
    let (graph, settings) = (ctx.graph(), ctx.config().settings());
    let position = graph.position(ctx.component()).expect("its own name");
    let own = &graph.components[position];

    let mut conf = json!({
        "topology.name": ctx.topology_name(),
        "storm.id": ctx.topology_name(),
        "topology.debug": settings.debug,
        "topology.message.timeout.secs": settings.message_timeout.as_secs(),
        "topology.tick.tuple.freq.secs": own.options.tick.map(|period| period.as_secs().max(1)),
    });
    shell.conf.iter().for_each(|(key, value)| conf[key] = value.clone());

    let streams = || own.streams.iter().map(|stream| (stream_name(own, stream.name), stream));
    let mut context = json!({
        "taskid": ctx.task_id().number(),
        "componentid": ctx.component(),
        "streams": Value::from_iter(streams().map(|(name, _)| name)),
        "stream->outputfields": Value::from_iter(streams().map(|(name, it)| (name, fields(it)))),
        "stream->target->grouping": {},
        "source->stream->grouping": {},
        "source->stream->fields": {},
    });
    for component in &graph.components {
        for task in ctx.tasks_of(&component.name).unwrap_or_default() {
            context["task->component"][task.to_string()] = json!(*component.name);
        }
    }
    for edge in graph.outputs(position) {
        let (stream, target) = (graph.stream_of(edge).name, &*graph.components[edge.to].name);
        context["stream->target->grouping"][stream_name(own, stream)][target] = grouping(edge);
    }
    for edge in graph.inputs(position) {
        let (source, stream) = (&graph.components[edge.from], graph.stream_of(edge));
        let name = stream_name(source, stream.name);
        context["source->stream->grouping"][&*source.name][name] = grouping(edge);
        context["source->stream->fields"][&*source.name][name] = fields(stream);
    }
    json!({ "conf": conf, "context": context, "pidDir": pid_folder.to_string_lossy() })
}

/// Storm calls a component's first stream `default`.
pub fn stream_name(component: &ComponentSpec, stream: &'static str) -> &'static str {
    if component.streams[0].name == stream { "default" } else { stream }
}

fn fields(stream: &StreamSpec) -> Value {
    let names = values::names(stream.fields).into_iter().map(|name| {
        let is_fit = name.starts_with(char::is_alphabetic)
            && !PYTHON_KEYWORDS.split(' ').any(|keyword| keyword == name);
        if is_fit { name.to_owned() } else { format!("field_{name}") }
    });
    names.collect()
}

fn grouping(edge: &EdgeSpec) -> Value {
    match edge.grouping.name {
        "fields" | "global" => json!({ "type": "FIELDS", "fields": edge.grouping.fields }),
        name @ ("shuffle" | "local_or_shuffle" | "all" | "none" | "direct") => {
            json!({ "type": name.to_uppercase() })
        }
        _ => json!({ "type": "CUSTOM_OBJECT" }),
    }
}
