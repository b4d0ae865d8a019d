//! A tuple arrives equal wherever its receiver is.

mod attributes;
mod everyday;
mod foreign;
mod golden;
mod limits;
mod redacted;
mod round_trips;
mod sizes;

use std::sync::mpsc::{Sender, channel};

use storm_core::codec;
use storm_core::prelude::*;
use storm_local::{LocalCluster, Reliable};
use storm_macros::{bolt, topology};

fn encoded<T: Tuple>(tuple: &T) -> Vec<u8> {
    let mut bytes = Vec::new();
    codec::encode(tuple, &mut bytes).unwrap();
    bytes
}

fn round_trip<T: Tuple>(tuple: &T) -> Result<T, codec::Error> {
    let mut bytes = Vec::new();
    codec::encode(tuple, &mut bytes)?;
    let mut rest = &bytes[..];
    let decoded = codec::decode(&mut rest)?;
    assert!(rest.is_empty(), "{tuple:?} leaves {rest:?}");
    Ok(decoded)
}

#[derive(Clone)]
struct Collect<T>(Sender<T>);

#[bolt]
impl<T: Tuple> Collect<T> {
    fn execute(&mut self, tuple: T) {
        self.0.send(tuple).unwrap();
    }
}

/// Sends a tuple to a task in its own worker and to one in another.
#[track_caller]
fn assert_crosses<T: Tuple + PartialEq>(tuple: T) {
    let (sender, arrived) = channel();
    let topology = topology! {
        spout source = Reliable::iter([tuple.clone()]);
        bolt sink(executors = 2) = Collect::<T>(sender);
        source => sink by all;
    };
    let cluster = LocalCluster::new();
    cluster.submit("codec", Config::default().workers(2), topology).unwrap().wait().unwrap();
    assert_eq!(Vec::from_iter(arrived.try_iter()), [tuple.clone(), tuple]);
}
