//! Neither a deep tuple nor hostile bytes can take the process down.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use storm_core::Serde;
use storm_core::codec::{self, MAX_DEPTH};
use storm_core::prelude::*;
use storm_local::LocalCluster;
use storm_macros::{spout, topology, tuple};

use super::{Collect, assert_crosses};

#[tuple]
#[derive(PartialEq)]
struct Chain(Option<Box<Chain>>);

fn chain(depth: u32) -> Chain {
    (0..depth).fold(Chain(None), |rest, _| Chain(Some(Box::new(rest))))
}

fn arrays(depth: u32) -> Value {
    (0..depth).fold(json!(1), |inner, _| Value::Array(vec![inner]))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Nest {
    End,
    In(Box<Nest>),
}

fn nest(depth: u32) -> Serde<Nest> {
    Serde((0..depth).fold(Nest::End, |inner, _| Nest::In(Box::new(inner))))
}

fn assert_limited<T: Tuple + PartialEq>(make: fn(u32) -> T) {
    assert_crosses(make(MAX_DEPTH));
    for depth in [MAX_DEPTH + 1, 100_000] {
        // Dropping it would overflow the stack.
        let (tuple, mut bytes) = (Box::leak(Box::new(make(depth))), vec![7]);
        assert!(codec::encode(tuple, &mut bytes).unwrap_err().is_too_deep());
        assert_eq!(bytes, [7]);
        assert!(tuple.heap_bytes() < 1 << 20);
    }
}

#[test]
fn a_tuple_may_be_as_deep_as_the_limit() {
    assert_limited(chain);
    assert_limited(arrays);
    assert_limited(nest);
}

#[test]
fn bytes_may_be_no_deeper() {
    fn is_too_deep<T: Tuple>(level: &[u8]) -> bool {
        codec::decode::<T>(&mut &level.repeat(100_000)[..]).unwrap_err().is_too_deep()
    }

    assert!(is_too_deep::<Chain>(&[1]));
    assert!(is_too_deep::<Value>(&[14]) && is_too_deep::<Value>(&[4]));
    assert!(is_too_deep::<Serde<Nest>>(b"\x0f\x0c\x02In"));
}

#[test]
fn a_tuple_too_deep_even_to_drop_ends_the_run_with_an_error() {
    #[derive(Clone)]
    struct Deep;

    #[spout]
    impl Deep {
        fn next_tuple(&mut self, out: &mut SpoutOut<Chain>) -> Next {
            out.emit(chain(100_000));
            Next::Done
        }
    }

    let (sender, _arrived) = std::sync::mpsc::channel();
    let topology = topology! {
        spout deep = Deep;
        bolt sink = Collect(sender);
        deep => sink by shuffle;
    };
    let cluster = LocalCluster::new();
    let error = cluster.submit("deep", Config::default().workers(2), topology).unwrap().wait();
    let error = error.unwrap_err().to_string();
    assert!(error.contains("in `Chain.0`, it nests more than 256 levels deep"), "{error}");
}

#[test]
fn a_count_beyond_the_input_is_refused() {
    fn is_refused<T: Tuple>() -> bool {
        let error = codec::decode::<T>(&mut &[255, 255, 255, 255, 7, 0][..]).unwrap_err();
        error.to_string().contains("end too soon")
    }

    assert!(is_refused::<String>() && is_refused::<Vec<u8>>() && is_refused::<Vec<[u64; 32]>>());
    assert!(is_refused::<Vec<()>>() && is_refused::<std::collections::HashMap<(), ()>>());
}

#[test]
fn values_that_the_type_cannot_hold_are_refused() {
    fn is_refused<T: Tuple>(mut bytes: &[u8]) -> bool {
        codec::decode::<T>(&mut bytes).is_err()
    }

    assert!(is_refused::<bool>(&[2]) && is_refused::<Option<u8>>(&[2, 0]));
    assert!(is_refused::<u16>(&[0x80, 0x80, 4]) && is_refused::<char>(&[0x80, 0xb0, 3]));
    assert!(is_refused::<u64>(&[255, 255, 255, 255, 255, 255, 255, 255, 255, 2]));
    assert!(is_refused::<String>(&[1, 0xe9]) && is_refused::<chrono::NaiveDate>(&[0, 13, 1]));
}
