//! Against the server of `servers/s3`.

use std::thread;

use storm_core::Config;
use storm_core::checkpoint::Store;
use storm_local::{Checkpoints, RunError};
use storm_s3::S3Store;
use test_support::server::{self, setting};
use test_support::{Sums, assert_mentions, eventually, ms, sorted, submit};

fn at(url: &str) -> S3Store {
    let secret = setting("AWS_SECRET_ACCESS_KEY");
    crate::store(url, &setting("AWS_ENDPOINT_URL"), &[("AWS_SECRET_ACCESS_KEY", &secret)]).unwrap()
}

fn under(prefix: &str) -> S3Store {
    at(&format!("{}/{prefix}", setting("S3_URL")))
}

#[test]
#[ignore = "needs an S3 server: run .ci/s3"]
fn files_are_made_once_and_stay_under_their_prefix() {
    let _server = server::shared();
    let store = under("a b+é%41/");
    for neighbour in ["a b+é%41/inner", "a b+é%412", "a b+éA"] {
        assert!(under(neighbour).create("other", &[b"x"]).unwrap());
    }
    let large = vec![7; 9 << 20];
    assert!(store.create("one", &[b"a", b"", b"bc"]).unwrap());
    assert!(store.create("two", &[&large]).unwrap());
    assert!(!store.create("one", &[b"again"]).unwrap());
    assert_eq!(store.read("one").unwrap().unwrap(), b"abc");
    assert!(store.read("two").unwrap().unwrap() == large);
    assert_eq!(sorted(store.list().unwrap()), ["one", "two"]);

    store.remove("one").unwrap();
    store.remove("one").unwrap();
    assert_eq!(store.read("one").unwrap(), None);
    assert_eq!(store.list().unwrap(), ["two"]);
}

#[test]
#[ignore = "needs an S3 server: run .ci/s3"]
fn of_writers_that_race_for_a_name_one_wins() {
    let _server = server::shared();
    let store = &under("race");
    let winners: Vec<u8> = thread::scope(|scope| {
        let racers = [1, 2, 3, 4]
            .map(|n| scope.spawn(move || store.create("a", &[&[n]]).unwrap().then_some(n)));
        racers.into_iter().filter_map(|racer| racer.join().unwrap()).collect()
    });
    assert_eq!(winners, store.read("a").unwrap().unwrap());
}

#[test]
#[ignore = "needs an S3 server: run .ci/s3"]
fn a_missing_bucket_or_a_wrong_key_is_an_error_and_not_an_empty_store() {
    let _server = server::shared();
    let wrong_key = crate::store(&setting("S3_URL"), &setting("AWS_ENDPOINT_URL"), &[]).unwrap();
    for (store, remedy) in [(at("s3://absent"), "create the bucket"), (wrong_key, "check the keys")]
    {
        let fault = store.list().unwrap_err();
        assert!(!fault.is_transient());
        assert_mentions(fault, &[remedy]);
    }
}

#[test]
#[ignore = "needs an S3 server: run .ci/s3"]
fn totals_are_exact_through_a_takeover_and_a_crash_of_the_server() {
    let _server = server::exclusive();
    let start = |end| {
        let (sums, topology) = Sums::below(end);
        let checkpoints = Checkpoints::store(under("sums")).every(ms(100));
        (sums, submit(Config::default().checkpoints(checkpoints), topology))
    };
    let (_, old) = start(u64::MAX);
    let watcher = under("sums");
    eventually(|| {
        watcher.list().unwrap().iter().filter(|name| name.ends_with(".parts")).count() > 1
    });
    old.deactivate().unwrap();

    let (sums, new) = start(60_000);
    assert!(matches!(old.wait(), Err(RunError::Fenced { .. })));
    sums.seen.wait_for(2_000);
    server::control("s3", "--stop");
    server::control("s3", "--start");
    new.wait().unwrap();
    sums.assert_exact();
    assert!(sums.seen.len() < 60_000);

    let (sums, again) = start(60_000);
    again.wait().unwrap();
    sums.assert_exact();
    assert!(sums.seen.is_empty());
}
