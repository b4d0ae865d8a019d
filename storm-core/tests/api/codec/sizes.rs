//! A tuple knows about how much memory it owns.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::json;
use storm_core::{CompactString, Serde, Tuple};
use storm_macros::tuple;

const LARGE: usize = 100_000;

fn large() -> String {
    "x".repeat(LARGE)
}

#[track_caller]
fn assert_large(tuple: impl Tuple) {
    let bytes = tuple.heap_bytes();
    assert!((LARGE..LARGE + 1_000).contains(&bytes), "{bytes}");
}

#[test]
fn plain_data_and_short_compact_strings_own_nothing() {
    #[tuple]
    struct Plain(u64, Option<[f32; 4]>, std::ops::Range<u8>, CompactString);

    assert_eq!(Plain(1, Some([0.0; 4]), 1..2, "word".into()).heap_bytes(), 0);
}

#[test]
fn a_large_value_counts_wherever_it_is() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Page {
        lines: Vec<String>,
    }

    #[tuple]
    enum Body {
        Skipped(#[serde(skip)] String),
        Foreign(Option<Page>),
    }

    assert_large(String::with_capacity(LARGE));
    assert_large(CompactString::from(large()));
    assert_large(vec![0_u64; LARGE / 8]);
    assert_large((1, Box::new(Some([large()]))));
    assert_large(HashMap::from([(1, vec![large()])]));
    assert_large(json!({"a": [large()]}));
    assert_large(Body::Skipped(large()));
    assert_large(Body::Foreign(Some(Page { lines: vec![large()] })));
    assert_large(Serde(vec![0_u64; LARGE / 8]));
    let shared = Arc::new(large());
    assert_large(Arc::clone(&shared));
}

#[test]
fn a_graph_with_countless_paths_is_not_walked() {
    #[tuple]
    struct Fork(Option<[Arc<Fork>; 2]>);

    let last = Arc::new(Fork(None));
    let graph = (0..100).fold(last, |next, _| Arc::new(Fork(Some([next.clone(), next]))));
    assert!(graph.heap_bytes() < 1_000);
}

#[test]
fn a_lock_that_the_sender_holds_is_not_waited_for() {
    type Lock = Arc<Mutex<String>>;

    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Locks(Lock, Vec<Lock>);

    #[tuple]
    struct Shared(Lock, Locks, String);

    let lock = Lock::default();
    let _held = lock.lock().unwrap();
    assert_large(Shared(lock.clone(), Locks(lock.clone(), vec![lock.clone()]), large()));
}

#[test]
fn a_serialize_that_panics_counts_as_far_as_it_got() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Local(String, #[serde(serialize_with = "refuse")] u8);

    fn refuse<S: serde::Serializer>(_: &u8, _: S) -> Result<S::Ok, S::Error> {
        unimplemented!("this never leaves its worker")
    }

    assert_large(Serde(Local(large(), 0)));
}
