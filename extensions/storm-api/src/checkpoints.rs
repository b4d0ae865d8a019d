//! A stateful topology's checkpoints, its states, and event time.

json_types! {
    pub struct Checkpoints {
        pub completed: u64,
        pub last: Option<LastCheckpoint>,
        pub pending: Option<PendingCheckpoint>,
        /// The size of the tasks' latest snapshots, if there is a store.
        pub stored_bytes: Option<u64>,
        /// The part of that which the latest added.
        pub written_bytes: Option<u64>,
        pub rollbacks: u64,
        /// The last ten, newest first.
        pub restores: Vec<Restore>,
    }

    pub struct LastCheckpoint {
        pub time: u64,
        pub age_seconds: f64,
        pub duration_ms: f64,
    }

    pub struct PendingCheckpoint {
        pub age_seconds: f64,
        /// Once it is a second old: a task, a worker or the store, in words.
        pub waits_for: Option<String>,
        /// The component of that task.
        pub component: Option<String>,
    }

    pub struct Restore {
        pub time: u64,
        pub cause: String,
    }

    pub struct StateName {
        pub name: String,
        /// Such as `String` or `(u64, String)`.
        pub key_type: String,
    }

    /// `GET /topology/{id}/state/{bolt}/{state}?key=`
    pub struct Lookup {
        #[cfg_attr(test, ts(type = "unknown"))]
        pub value: serde_json::Value,
        /// It tells a key that has nothing from one whose value is `null`.
        pub found: bool,
        /// Whether a complete checkpoint in the store is known to have the same.
        pub checkpointed: bool,
    }

    /// Of a task, or of the task that holds its component back.
    pub struct EventTime {
        pub task: u32,
        pub standing: Standing,
        /// In milliseconds since 1970. There is none before the first tuple, or after the last.
        pub watermark_ms: Option<i64>,
        /// How far that is behind the clock.
        pub lag_seconds: Option<f64>,
        /// The partition or file that holds it back.
        pub partition: Option<String>,
    }

    #[derive(Copy)]
    pub enum Standing {
        Active,
        Idle,
        Paused,
        Ended,
    }
}
