//! URLs and variables that are refused before any request.

use test_support::assert_mentions;

use crate::store;

const ENDPOINT: &str = "http://127.0.0.1:1";

#[test]
fn a_malformed_url_is_refused_without_being_quoted() {
    for url in [
        "https://bucket/hunter2",
        "s3:/bucket",
        "s3://",
        "s3://../prefix",
        "s3://key:hunter2@bucket/prefix",
        "s3://bucket/a//b",
        "s3://bucket/../other",
        "s3://bucket/prefix?secret=hunter2",
    ] {
        let error = store(url, ENDPOINT, &[]).unwrap_err().to_string();
        assert_mentions(&error, &["s3://BUCKET/PREFIX"]);
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_malformed_variable_is_named() {
    for (name, value) in [
        ("AWS_ENDPOINT_URL", "127.0.0.1:1"),
        ("AWS_ENDPOINT_URL_S3", "http://key:hunter2@127.0.0.1:1"),
        ("AWS_SESSION_TOKEN", "hunter2\n"),
        ("AWS_CA_BUNDLE", "no-such-file.pem"),
    ] {
        let error = store("s3://bucket", ENDPOINT, &[(name, value)]).unwrap_err().to_string();
        assert!(error.contains(name) && !error.contains("hunter2"), "{error}");
    }
}
