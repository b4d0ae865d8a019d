//! What the client makes of a Nimbus's replies, which are written here byte by byte.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::thread;

use storm_cluster::{ClusterError, StormSubmitter};
use storm_core::Config;
use storm_macros::topology;
use test_support::{Log, Numbers, assert_mentions, secs};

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

/// A Nimbus with these blobs, which takes all that comes before a submit and then gives this result, or
/// hangs up. Returns the error, and each call that it had with its bytes as text.
fn submit_to(blobs: &[&str], verdict: Option<Value>) -> (ClusterError, Vec<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, calls) = (listener.local_addr().unwrap(), Log::new());
    let ok = |value| Some(record([(0, value)]));
    let keys = blobs.iter().map(|key| text(key).1).collect::<Vec<_>>().concat();
    let no_items = |code| Value(15, [vec![code], int(0).1].concat());
    let mut pages = [Value(15, [vec![11], int(blobs.len() as i32).1, keys].concat())].into_iter();
    let mut answer = move |method: &str| match method {
        "getLeader" => ok(record([(1, text("127.0.0.1")), (2, int(address.port().into()))])),
        // Its supervisor has yet to notice that the last topology has gone.
        "getClusterInfo" => {
            ok(record([(1, list_of_one(record([(3, int(4)), (4, int(4))]))), (3, no_items(12))]))
        }
        "listBlobs" => ok(record([(1, pages.next().unwrap_or(no_items(11))), (2, text("page"))])),
        "beginFileUpload" | "beginCreateBlob" => ok(text("place")),
        "getBlobMeta" => Some(record([(2, record([(1, text("no such key"))]))])),
        "submitTopology" => verdict.clone(),
        _ => Some(record([])),
    };
    let noted = calls.clone();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut length = [0; 4];
            while client.read_exact(&mut length).is_ok() {
                let mut call = vec![0; u32::from_be_bytes(length) as usize];
                client.read_exact(&mut call).unwrap();
                noted.push(String::from_utf8_lossy(&call[8..]).into_owned());
                let method = std::str::from_utf8(&call[8..][..call[7].into()]).unwrap();
                let Some(Value(_, result)) = answer(method) else {
                    client.write_all(&int(100).1).unwrap();
                    break;
                };
                let reply = [vec![0x80, 1, 0, 2], text(method).1, int(1).1, result].concat();
                client.write_all(&[int(reply.len() as i32).1, reply].concat()).unwrap();
                if method == "getLeader" {
                    break;
                }
            }
        }
    });
    let topology = topology! { spout numbers = Numbers::below(1); numbers => _; };
    let storm = StormSubmitter::new([address.to_string()]).program("Cargo.toml");
    (storm.submit("shop", Config::default(), topology).err().unwrap(), calls.all())
}

fn calls_of<'a>(calls: &'a [String], method: &str) -> Vec<&'a String> {
    calls.iter().filter(|call| call.starts_with(method)).collect()
}

#[test]
fn a_topologys_anchor_goes_only_if_nimbus_has_refused_it() {
    let (error, calls) = submit_to(&[], None);
    assert!(matches!(error, ClusterError::Unconfirmed { .. }), "{error}");
    assert_eq!(calls_of(&calls, "deleteBlob").len(), 0);
    // Storm 3.1 refuses a dependency whose key begins otherwise.
    let submit = calls_of(&calls, "submitTopology")[0];
    let anchor = submit[..submit.find("-anchor.json").unwrap()].rsplit('\0').next().unwrap();
    assert!(anchor[1..].starts_with("dep-"), "{anchor}");

    let (error, calls) = submit_to(&[], Some(record([(2, record([(1, text("it is invalid"))]))])));
    assert_mentions(error, &["submitTopology", "it is invalid"]);
    assert_eq!(calls_of(&calls, "deleteBlob").len(), 3);
}

#[test]
fn notes_under_either_kind_of_key_are_swept_only_once_their_anchor_has_gone() {
    let blobs = [
        "storm-rust-notes-live-anchor.json",
        "storm-rust-notes-live-stage.json",
        "storm-rust-notes-dead-stage.json",
        "dep-storm-rust-notes-live-anchor.json",
        "dep-storm-rust-notes-live-stage.json",
        "dep-storm-rust-notes-gone-stage.json",
        "dep-another-1.0.jar",
    ];
    let (_, calls) = submit_to(&blobs, None);
    let deletions = calls_of(&calls, "deleteBlob");
    let is_deleted = |key: &&str| deletions.iter().any(|call| call.contains(key));
    assert_eq!(Vec::from_iter(blobs.into_iter().filter(is_deleted)), [blobs[2], blobs[5]]);
}
