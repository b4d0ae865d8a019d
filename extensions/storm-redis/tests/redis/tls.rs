//! `rediss://` checks the server's certificate, and can show one of its own.

use std::process::Command;

use storm_local::Reliable;
use storm_macros::topology;
use storm_redis::{RedisSink, StreamSpout};
use test_support::free_addresses;

use crate::connecting::assert_both_refuse;
use crate::support::*;

/// Writes `NAME.pem` and `NAME.key` in the server's folder.
fn certify(redis: &Redis, name: &str, options: &str) {
    let command = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} \
         -out {name}.pem -keyout {name}.key {options}"
    );
    let mut openssl = Command::new("openssl");
    let output = openssl.args(command.split_whitespace()).current_dir(redis.folder()).output();
    assert!(output.as_ref().unwrap().status.success(), "{output:?}");
}

/// A server whose certificate is for `name`, and the start of a URL for it.
fn start_for(name: &str, options: &str) -> (Redis, String) {
    let (mut redis, [address]) = (Redis::stopped(), free_addresses());
    let signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:false";
    certify(&redis, "ca", "");
    certify(&redis, "server", &format!("{signed} -addext subjectAltName={name}"));
    certify(&redis, "client", signed);
    let options = format!(
        "--tls-port {} --tls-cert-file server.pem --tls-key-file server.key \
         --tls-ca-cert-file ca.pem {options}",
        address.rsplit_once(':').unwrap().1
    );
    redis.start_with(&Vec::from_iter(options.split_whitespace()));
    (redis, format!("rediss://{address}"))
}

fn trusting(redis: &Redis, url: &str) -> String {
    format!("{url}?ssl_ca_certs={}/ca.pem", redis.folder().display())
}

fn round_trip(url: &str) {
    let topology = topology! {
        spout orders = Reliable::iter(orders(0..3_000));
        bolt store = RedisSink::stream(url, "orders");
        orders => store by shuffle;
    };
    start(topology).wait().unwrap();
    let (running, held) = consume(StreamSpout::<Order>::new(url, "orders", "shop"));
    assert!(held.ack(3_000) == orders(0..3_000));
    running.kill(FOREVER).unwrap();
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn both_ends_show_their_certificates() {
    let (redis, url) = start_for("IP:127.0.0.1", "");
    let (url, folder) = (trusting(&redis, &url), redis.folder().display());
    round_trip(&format!("{url}&ssl_certfile={folder}/client.pem&ssl_keyfile={folder}/client.key"));
    assert_both_refuse(&url, "`ssl_certfile`");
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn only_a_trusted_certificate_for_the_right_name_passes() {
    let (redis, url) = start_for("IP:127.0.0.1", "--tls-auth-clients no --tls-protocols TLSv1.2");
    round_trip(&trusting(&redis, &url));
    assert_both_refuse(&url, "UnknownIssuer");
    assert_both_refuse(&format!("{url}#insecure"), "insecure");
    assert_both_refuse(&url.replace("rediss:", "redis:"), "write `rediss://`");
    assert_both_refuse(&trusting(&redis, &url).replace("rediss:", "redis:"), "but no TLS");
    assert_both_refuse(&format!("{}.gone", trusting(&redis, &url)), "ca.pem.gone");

    let (redis, url) = start_for("DNS:other.test", "--tls-auth-clients no");
    assert_both_refuse(&trusting(&redis, &url), "not valid for name");
}
