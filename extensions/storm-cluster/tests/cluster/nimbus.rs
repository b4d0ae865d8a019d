//! What the client makes of a Nimbus's replies, which are written here byte by byte.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::thread;

use storm_cluster::{ClusterError, StormSubmitter};
use test_support::{assert_mentions, secs};

/// A value in Thrift's binary protocol, after the code of its type.
#[derive(Clone)]
struct Value(u8, Vec<u8>);

fn int(number: i32) -> Value {
    Value(8, number.to_be_bytes().into())
}

fn double(number: f64) -> Value {
    Value(4, number.to_be_bytes().into())
}

fn text(text: &str) -> Value {
    Value(11, [&int(text.len() as i32).1, text.as_bytes()].concat())
}

fn record(fields: impl IntoIterator<Item = (i16, Value)>) -> Value {
    let field =
        |(id, Value(code, bytes)): (i16, _)| [&[code], &id.to_be_bytes()[..], &bytes].concat();
    Value(12, fields.into_iter().flat_map(field).chain([0]).collect())
}

fn list_of_one(Value(code, bytes): Value) -> Value {
    Value(15, [vec![code], int(1).1, bytes].concat())
}

/// A Nimbus that names itself as the leader, and gives every other call this result.
fn nimbus(result: Value) -> StormSubmitter {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let leader = record([(0, record([(1, text("127.0.0.1")), (2, int(address.port().into()))]))]);
    thread::spawn(move || {
        for (client, Value(_, result)) in listener.incoming().zip([leader, result]) {
            let (mut client, mut length) = (client.unwrap(), [0; 4]);
            client.read_exact(&mut length).unwrap();
            client.read_exact(&mut vec![0; u32::from_be_bytes(length) as usize]).unwrap();
            // A reply in version 1, the method's name and the call's number come first.
            let reply = [vec![0x80, 1, 0, 2], text("any").1, int(1).1, result].concat();
            client.write_all(&[int(reply.len() as i32).1, reply].concat()).unwrap();
        }
    });
    StormSubmitter::new([address.to_string()])
}

fn summary() -> Vec<(i16, Value)> {
    vec![(1, text("shop-1-7")), (2, text("shop")), (5, int(3)), (6, int(60)), (7, text("ACTIVE"))]
}

fn running(topology: Value) -> StormSubmitter {
    let supervisor = record([(3, int(4)), (4, int(3))]);
    nimbus(record([(0, record([(1, list_of_one(supervisor)), (3, list_of_one(topology))]))]))
}

#[test]
fn fields_of_a_later_storm_are_skipped() {
    let nested = list_of_one(record([(1, text("shadow")), (2, double(0.5))]));
    let fields = [(600, nested)].into_iter().chain(summary()).chain([(521, double(128.0))]);
    let [shop] = running(record(fields)).list().unwrap().try_into().unwrap();
    assert_eq!((&*shop.id, &*shop.name, &*shop.status), ("shop-1-7", "shop", "ACTIVE"));
    assert_eq!((shop.workers, shop.uptime), (3, secs(60)));
}

#[test]
fn a_field_that_is_missing_or_of_another_type_is_named() {
    for (at, field) in ["id", "name", "num_workers", "uptime_secs", "status"].iter().enumerate() {
        let (mut fields, field) = (summary(), format!("`TopologySummary.{field}`"));
        fields[at].1 = double(3.0);
        let error = running(record(fields.clone())).list().unwrap_err();
        assert_mentions(error, &["getClusterInfo", &field, "its type is double"]);
        fields.remove(at);
        assert_mentions(running(record(fields)).list().unwrap_err(), &[&field, "it is missing"]);
    }
}

#[test]
fn a_negative_count_a_wrong_element_and_no_result_are_errors() {
    let mut fields = summary();
    fields[2].1 = int(-1);
    let error = running(record(fields)).list().unwrap_err();
    assert_mentions(error, &["`TopologySummary.num_workers`", "out of range"]);
    let error = running(int(7)).list().unwrap_err();
    assert_mentions(error, &["`ClusterSummary.topologies`", "its type is i32"]);
    assert_mentions(nimbus(record([])).list().unwrap_err(), &["getClusterInfo", "it is missing"]);
}

#[test]
fn every_exception_is_an_error_even_one_that_is_not_declared() {
    let throw = |id| nimbus(record([(id, record([(1, text("no way"))]))])).activate("shop");
    nimbus(record([])).activate("shop").unwrap();
    assert!(matches!(throw(1), Err(ClusterError::NotFound(name)) if name == "shop"));
    assert!(matches!(throw(2), Err(ClusterError::Authentication { .. })));
    assert_mentions(throw(9).unwrap_err(), &["activate", "no way"]);
}
