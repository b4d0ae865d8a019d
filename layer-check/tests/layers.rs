//! The layers of this workspace. `docs/architecture.md` says what each is for.

use std::path::Path;

use layer_check::{Rules, breaches};

const CORE: Rules = Rules {
    folder: "storm-core",
    largest_cycle: 12,
    layers: &[
        &[
            "codec",
            "end",
            "fault",
            "key",
            "meter",
            "source",
            "task_id",
            "time",
            "timestamp",
            "tuple",
            "watermark",
        ],
        &["checkpoint", "config", "retry"],
        &["json", "redact", "walk"],
        &["topology"],
        // What users implement and call.
        &["bolt", "chosen", "context", "grouping", "hook", "output", "spout", "state", "tracked"],
        &["participant"],
        &["engine"],
        &["engine/lineage"],
        &["engine/exchange"],
        &["engine/state"],
        &["engine/task"],
        &["builder", "macro_support", "lib"],
    ],
    exceptions: &[
        // A configuration carries its hooks.
        ("config", "hook"),
        // A task's seed decides its pauses.
        ("retry", "context"),
        ("bolt", "participant"),
        ("spout", "participant"),
        // A host queues batches and acks.
        ("engine/host", "engine/exchange/batch"),
        ("engine/host", "engine/lineage/acks"),
        // These hold the engine's handles.
        ("bolt", "engine"),
        ("context", "engine"),
        ("output", "engine"),
        ("spout", "engine"),
        ("state", "engine"),
        ("tracked", "engine"),
    ],
};

const LOCAL: Rules = Rules {
    folder: "storm-local",
    layers: &[
        &["connector"],
        &["error", "lookup", "metrics", "report"],
        &["checkpoint"],
        &["runtime"],
        &["runtime/queue"],
        &["runtime/net"],
        &["runtime/task"],
        &["runtime/scheduler", "runtime/threads"],
        &["runtime/control"],
        &["cluster", "running"],
        &["testkit", "worker", "lib"],
    ],
    ..Rules::DEFAULT
};

#[test]
fn imports_run_one_way_and_extensions_use_only_public_items() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let breaches = breaches(root, &[CORE, LOCAL]);
    assert!(breaches.is_empty(), "the rules are in {}:\n{}", file!(), breaches.join("\n"));
}
