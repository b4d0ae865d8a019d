//! The topology that Storm runs: one shell bolt to host each native worker, and a shell spout that
//! tells them of activation. Each bolt also hears the others, which is how they find each other.

use thrift::protocol::TType;

use super::notes::Notes;
use super::value::{Value, record, text};

const CONTROL: &str = "control";
pub const HOST: &str = "worker";

pub fn topology(workers: usize, notes: &Notes) -> Value {
    let by_name = |name, component| Value::Map(TType::String, vec![(text(name), component)]);
    record([
        (1, by_name(CONTROL, shell(".storm/control.sh", &[], 1))),
        (2, by_name(HOST, shell(".storm/launch.sh", &[CONTROL, HOST], workers))),
        (3, Value::Map(TType::String, Vec::new())),
        (5, Value::List(TType::String, vec![text(&notes.anchor())])),
    ])
}

fn shell(script: &str, sources: &[&str], tasks: usize) -> Value {
    let all = || record([(3, record([]))]);
    let inputs =
        sources.iter().map(|source| (record([(1, text(source)), (2, text("default"))]), all()));
    let stream =
        record([(1, Value::List(TType::String, vec![text("message")])), (2, Value::Bool(false))]);
    let common = record([
        (1, Value::Map(TType::Struct, inputs.collect())),
        (2, Value::Map(TType::String, vec![(text("default"), stream)])),
        (3, Value::I32(tasks as i32)),
    ]);
    record([(1, record([(2, record([(1, text("/bin/sh")), (2, text(script))]))])), (2, common)])
}

/// Storm wraps a shell component's error in a Java exception, with the stack of its own reader.
pub fn unwrap_error(recorded: &str) -> String {
    let Some((_, message)) = recorded.split_once("Shell Process Exception: ") else {
        return recorded.trim_end().to_owned();
    };
    message.split("\n\tat ").next().unwrap_or(message).to_owned()
}
