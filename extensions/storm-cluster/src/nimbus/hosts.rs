//! The topology that Storm runs: one shell bolt to host each native worker, and a shell spout that
//! tells them of activation. Each bolt also hears the others, which is how they find each other.

use std::collections::BTreeMap;

use super::notes::Notes;
use super::types::{
    Component, ComponentCommon, ComponentObject, GlobalStreamId, Grouping, NullStruct,
    ShellComponent, StormTopology, StreamInfo,
};

const CONTROL: &str = "control";
pub const HOST: &str = "worker";
const STREAM: &str = "default";

pub fn topology(workers: usize, notes: &Notes) -> StormTopology {
    StormTopology {
        spouts: [(CONTROL.into(), shell(".storm/control.sh", &[], 1))].into(),
        bolts: [(HOST.into(), shell(".storm/launch.sh", &[CONTROL, HOST], workers))].into(),
        state_spouts: BTreeMap::new(),
        dependency_jars: Some(vec![notes.anchor()]),
    }
}

fn shell(script: &str, sources: &[&str], tasks: usize) -> Component {
    let inputs = sources.iter().map(|&source| {
        let stream = GlobalStreamId { component_id: source.into(), stream_id: STREAM.into() };
        (stream, Grouping { all: Some(NullStruct {}) })
    });
    let output = StreamInfo { output_fields: vec!["message".into()], direct: false };
    let shell = ShellComponent { execution_command: "/bin/sh".into(), script: script.into() };
    Component {
        object: ComponentObject { shell: Some(shell) },
        common: ComponentCommon {
            inputs: inputs.collect(),
            streams: [(STREAM.into(), output)].into(),
            parallelism_hint: Some(tasks),
        },
    }
}

/// Storm wraps a shell component's error in a Java exception, with the stack of its own reader.
pub fn unwrap_error(recorded: &str) -> String {
    let Some((_, message)) = recorded.split_once("Shell Process Exception: ") else {
        return recorded.trim_end().to_owned();
    };
    message.split("\n\tat ").next().unwrap_or(message).to_owned()
}
