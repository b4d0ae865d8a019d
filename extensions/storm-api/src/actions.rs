//! Steering, and refusals.

use std::collections::BTreeMap;

json_types! {
    pub struct Rebalance {
        pub rebalance_options: RebalanceOptions,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct RebalanceOptions {
        #[serde(default)]
        pub executors: BTreeMap<String, usize>,
        /// The request is refused unless these components have so many executors now.
        #[serde(default)]
        pub if_executors: BTreeMap<String, usize>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub num_workers: Option<usize>,
    }

    /// The answer to an action that has succeeded.
    pub struct Done {
        pub topology_operation: String,
        pub topology_id: String,
        pub status: String,
    }

    /// The answer to any request that has not.
    pub struct Refusal {
        /// Such as `404 Not Found`.
        pub error: String,
        pub error_message: String,
    }
}

impl Done {
    pub fn new(operation: &str, topology_id: &str) -> Self {
        let [topology_operation, topology_id, status] =
            [operation, topology_id, "success"].map(str::to_owned);
        Self { topology_operation, topology_id, status }
    }
}
