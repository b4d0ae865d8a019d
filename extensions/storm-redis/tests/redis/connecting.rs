//! A server that cannot be used at the start is a clear error, and no error has the password.

use storm_local::Reliable;
use storm_macros::topology;
use storm_redis::{RedisSink, StreamSpout};

use crate::support::*;

#[track_caller]
pub fn assert_both_refuse(url: &str, cause: &str) {
    let spout = topology! {
        spout source = StreamSpout::<Order>::new(url, "orders", "shop");
        source => _;
    };
    let sink = topology! {
        spout orders = Reliable::iter([Order { id: 1 }]);
        bolt store = RedisSink::stream(url, "orders");
        orders => store by shuffle;
    };
    for (topology, component) in [(spout, "`source`"), (sink, "`store`")] {
        let running = start(topology);
        let error = running.wait().unwrap_err();
        assert_mentions(&error, &[component, cause]);
        let everything = format!("{error} {error:?} {:?} {:?}", running.metrics(), running.graph());
        assert!(!everything.contains("hunter2"), "{everything}");
    }
}

#[test]
fn a_server_that_is_down_is_named() {
    let redis = Redis::stopped();
    assert_both_refuse(&format!("{}?pass=hunter2", redis.url()), "cannot reach Redis at /");
}

#[test]
fn an_unfit_url_is_not_quoted() {
    for url in ["redis://:hunter2/x@", "http://:hunter2@", "hunter2"] {
        assert_both_refuse(url, "its Redis URL is unfit");
    }
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn only_the_right_password_works() {
    let redis = Redis::new();
    redis.run("CONFIG SET requirepass hunter22");
    assert_both_refuse(&redis.url(), "NOAUTH");
    assert_both_refuse(&format!("{}?pass=hunter2", redis.url()), "WRONGPASS");
    let topology = topology! {
        spout orders = Reliable::iter([Order { id: 1 }]);
        bolt store = RedisSink::stream(format!("{}?pass=hunter22", redis.url()), "orders");
        orders => store by shuffle;
    };
    assert_eq!(start(topology).wait().unwrap().acked, 1);
}
