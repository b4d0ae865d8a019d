//! The structs of Storm's `storm.thrift` that we send or read, with the fields that we use.

use std::collections::BTreeMap;

use super::codec::structs;

// A topology, as it is submitted.
structs! {
    StormTopology {
        1: spouts: BTreeMap<String, Component>,
        2: bolts: BTreeMap<String, Component>,
        3: state_spouts: BTreeMap<String, Component>,
        5: dependency_jars: Option<Vec<String>>,
    }
    /// Storm's `SpoutSpec`, `Bolt` and `StateSpoutSpec`, which have one shape.
    Component { 1: object: ComponentObject, 2: common: ComponentCommon }
    ComponentObject { 2: shell: Option<ShellComponent> }
    ShellComponent { 1: execution_command: String, 2: script: String }
    ComponentCommon {
        1: inputs: BTreeMap<GlobalStreamId, Grouping>,
        2: streams: BTreeMap<String, StreamInfo>,
        3: parallelism_hint: Option<usize>,
    }
    GlobalStreamId { 1: component_id: String, 2: stream_id: String }
    Grouping { 3: all: Option<NullStruct> }
    NullStruct {}
    StreamInfo { 1: output_fields: Vec<String>, 2: direct: bool }
    KillOptions { 1: wait_secs: Option<i32> }
}

// What runs on the cluster.
structs! {
    NimbusSummary { 1: host: String, 2: port: u16 }
    ClusterSummary { 1: supervisors: Vec<SupervisorSummary>, 3: topologies: Vec<TopologySummary> }
    SupervisorSummary { 3: num_workers: usize }
    TopologySummary {
        1: id: String,
        2: name: String,
        5: num_workers: usize,
        6: uptime_secs: i32,
        7: status: String,
    }
    TopologyInfo { 6: errors: BTreeMap<String, Vec<ErrorInfo>> }
    ErrorInfo {
        1: error: String,
        2: error_time_secs: i32,
        3: host: Option<String>,
        4: port: Option<u16>,
    }
    /// Each exception that Nimbus declares has this shape.
    Exception { 1: msg: String }
}

// The blob store.
structs! {
    SettableBlobMeta { 1: acl: Vec<AccessControl> }
    AccessControl { 1: kind: i32, 3: access: i32 }
    ReadableBlobMeta { 2: version: i64 }
    ListBlobsResult { 1: keys: Vec<String>, 2: session: String }
    BeginDownloadResult { 2: session: String }
}

impl AccessControl {
    /// Its kind is `OTHER`, and its bits are those for reading, writing and administering.
    pub const ANYONE: Self = Self { kind: 1, access: 0b111 };
}
