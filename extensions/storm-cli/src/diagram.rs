//! A topology's graph as Mermaid or DOT.
//!
//! Nodes are known by their position, so a name only ever stands, escaped, inside a label.

use storm_core::topology::{ComponentKind, ComponentSpec, EdgeSpec, Graph};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Mermaid,
    Dot,
}

impl Format {
    pub fn draw(self, name: &str, graph: &Graph) -> String {
        match self {
            Self::Mermaid => mermaid(graph),
            Self::Dot => dot(name, graph),
        }
    }
}

fn mermaid(graph: &Graph) -> String {
    let label = |lines: &[String]| {
        lines.iter().map(|line| escape_for_mermaid(line)).collect::<Vec<_>>().join("<br>")
    };
    let mut text = "flowchart LR\n".to_owned();
    for (at, component) in graph.components.iter().enumerate() {
        let label = label(&node_label(component));
        text += &match component.kind {
            ComponentKind::Spout => format!("    n{at}([\"{label}\"])\n"),
            ComponentKind::Bolt => format!("    n{at}[\"{label}\"]\n"),
        };
    }
    for edge in &graph.edges {
        let (arrow, label) =
            (if edge.feedback { "-.->" } else { "-->" }, label(&edge_label(graph, edge)));
        text += &format!("    n{} {arrow}|\"{label}\"| n{}\n", edge.from, edge.to);
    }
    text
}

fn dot(name: &str, graph: &Graph) -> String {
    let label = |lines: &[String]| {
        lines.iter().map(|line| escape_for_dot(line)).collect::<Vec<_>>().join("\\n")
    };
    let mut text = format!("digraph \"{}\" {{\n    rankdir=LR;\n", escape_for_dot(name));
    for (at, component) in graph.components.iter().enumerate() {
        let shape = if component.kind == ComponentKind::Spout { "ellipse" } else { "box" };
        text +=
            &format!("    n{at} [label=\"{}\", shape={shape}];\n", label(&node_label(component)));
    }
    for edge in &graph.edges {
        let style = if edge.feedback { ", style=dashed, constraint=false" } else { "" };
        let label = label(&edge_label(graph, edge));
        text += &format!("    n{} -> n{} [label=\"{label}\"{style}];\n", edge.from, edge.to);
    }
    text + "}\n"
}

fn node_label(component: &ComponentSpec) -> Vec<String> {
    let (executors, tasks) = (component.options.executor_count(), component.options.task_count());
    let mut lines = vec![component.name.to_string()];
    if tasks > 1 {
        let plural = if executors == 1 { "" } else { "s" };
        lines.push(format!("{executors} executor{plural}, {tasks} tasks"));
    }
    lines
}

/// The grouping, as `topology!` writes it, under the stream's name unless that is the default.
fn edge_label(graph: &Graph, edge: &EdgeSpec) -> Vec<String> {
    let stream = (edge.stream > 0).then(|| graph.stream_of(edge).name.to_owned());
    let grouping = match &edge.grouping.fields[..] {
        [] => edge.grouping.name.to_owned(),
        fields => format!("{}({})", edge.grouping.name, fields.join(", ")),
    };
    stream.into_iter().chain([grouping]).collect()
}

/// A label is read as Markdown and then as HTML, so all but plain words become entity codes.
fn escape_for_mermaid(text: &str) -> String {
    let letters: Vec<char> = visible(text).chars().collect();
    let is_word = |at: usize| letters.get(at).is_some_and(|letter| letter.is_alphanumeric());
    let escaped = letters.iter().enumerate().map(|(at, &letter)| match letter {
        ' ' | ',' | '(' | ')' => letter.to_string(),
        '_' | '-' if at > 0 && is_word(at - 1) && is_word(at + 1) => letter.to_string(),
        _ if is_word(at) => letter.to_string(),
        _ => format!("#{};", u32::from(letter)),
    });
    escaped.collect()
}

/// Graphviz reads entities even in a plain label.
fn escape_for_dot(text: &str) -> String {
    visible(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

/// Spells out control characters, which would act on a terminal.
pub fn visible(text: &str) -> String {
    let spell =
        |it: char| if it.is_control() { it.escape_debug().collect() } else { it.to_string() };
    text.chars().map(spell).collect()
}
