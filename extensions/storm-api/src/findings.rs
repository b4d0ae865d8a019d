//! What an operator should know of a run, in words.

use std::fmt;

json_types! {
    pub struct Finding {
        pub kind: FindingKind,
        pub severity: Severity,
        /// The component that it is about.
        pub component: Option<String>,
        /// One sentence. It may begin with that component's name.
        pub headline: String,
        /// The evidence, and the remedy.
        pub detail: String,
        /// The error that the detail speaks of.
        pub error: Option<String>,
        /// Present if a rebalance of the component to so many executors would help.
        pub executors: Option<usize>,
    }

    #[derive(Copy, Eq, PartialOrd, Ord)]
    pub enum FindingKind {
        Status,
        WorkerUnreachable,
        WorkerRestarted,
        StuckCall,
        StuckBolt,
        StuckCheckpoint,
        StalledWatermark,
        Bottleneck,
        Failures,
        Errors,
        DeadLetters,
        LateEvents,
    }

    #[derive(Copy, Eq, PartialOrd, Ord)]
    pub enum Severity {
        Good,
        Note,
        Warning,
        Critical,
    }
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}
