//! Replies that a real server cannot be made to give.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use storm_core::checkpoint::Store;
use storm_s3::S3Store;
use test_support::assert_mentions;

/// The address of a server that answers every request with these bytes.
fn serve(reply: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut connection in listener.incoming().flatten() {
            BufReader::new(&connection).fill_buf().unwrap();
            connection.write_all(reply.as_bytes()).unwrap();
        }
    });
    address
}

fn replying(reply: &str) -> S3Store {
    crate::store("s3://bucket/prefix", &format!("http://{}", serve(reply.into())), &[]).unwrap()
}

fn failing(status: u16, code: &str) -> S3Store {
    let body =
        format!("<Error><Code>{code}</Code><Message>No.</Message><Token>hunter2</Token></Error>");
    let length = body.len();
    replying(&format!(
        "HTTP/1.1 {status} No\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}"
    ))
}

#[test]
fn only_errors_that_may_pass_are_outages() {
    for (status, code, remedy) in [
        (500, "InternalError", None),
        (503, "SlowDown", None),
        (429, "TooManyRequests", None),
        (409, "ConditionalRequestConflict", None),
        (400, "RequestTimeout", None),
        (400, "ExpiredToken", Some("check the keys")),
        (403, "SignatureDoesNotMatch", Some("check the keys")),
        (403, "RequestTimeTooSkewed", Some("clock")),
        (404, "NoSuchBucket", Some("create the bucket")),
        (501, "NotImplemented", Some("conditional writes")),
    ] {
        let store = failing(status, code);
        let faults = [
            store.create("a", &[]).err(),
            store.read("a").err(),
            store.list().err(),
            store.remove("a").err(),
        ];
        for fault in faults.map(Option::unwrap) {
            assert_eq!(fault.is_transient(), remedy.is_none(), "{fault}");
            assert_mentions(&fault, &[code, remedy.unwrap_or_default()]);
            assert!(!fault.to_string().contains("hunter2"), "{fault}");
        }
    }
}

#[test]
fn a_connection_that_breaks_is_an_outage_and_never_a_short_file() {
    let head = "HTTP/1.1 200 OK\r\netag: 1\r\nlast-modified: Sat, 02 Jan 2027 00:00:00 GMT\r\n";
    for reply in ["", &format!("{head}content-length: 100\r\n\r\nhalf")] {
        let fault = replying(reply).read("a").unwrap_err();
        assert!(fault.is_transient(), "{fault}");
    }
}

#[test]
fn a_server_that_cannot_be_verified_is_not_waited_for() {
    let endpoint = format!("https://{}", serve("HTTP/1.1 400 Bad Request\r\n\r\n".into()));
    let fault = crate::store("s3://bucket", &endpoint, &[]).unwrap().list().unwrap_err();
    assert!(!fault.is_transient(), "{fault}");
    assert_mentions(fault, &["AWS_ENDPOINT_URL"]);
}
