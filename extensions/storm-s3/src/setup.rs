//! Makes a client from a URL and the `AWS_*` variables.

use std::collections::BTreeMap;
use std::fmt::Display;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::Path;
use object_store::{Certificate, ClientOptions, RetryConfig};

const CERTIFICATES: &str = "AWS_CA_BUNDLE";

/// Why an [`S3Store`](crate::S3Store) could not be made. It quotes no key.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(String);

impl SetupError {
    pub(crate) fn new(problem: impl Display) -> Self {
        Self(problem.to_string())
    }
}

/// The bucket and prefix. The prefix is taken as written, as the AWS command line does.
pub fn parse_url(url: &str) -> Result<(&str, Path), SetupError> {
    let wrong = |why| SetupError(format!("the store's URL {why}; write it as s3://BUCKET/PREFIX"));
    let rest = url.strip_prefix("s3://").ok_or_else(|| wrong("has another scheme"))?;
    let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-._".contains(letter);
    if !bucket.starts_with(|first: char| first.is_ascii_alphanumeric())
        || !bucket.chars().all(is_allowed)
    {
        return Err(wrong("names no bucket, or has keys or a port, which go in AWS_* variables"));
    }
    if prefix.contains('?') {
        return Err(wrong("has a query, whose settings go in AWS_* variables"));
    }
    let prefix = Path::parse(prefix)
        .map_err(|_| wrong("has `//`, `.`, `..` or a control character in its prefix"))?;
    Ok((bucket, prefix))
}

pub fn client(bucket: &str, variables: &BTreeMap<String, String>) -> Result<AmazonS3, SetupError> {
    // This fails only if the program has chosen a provider, which then stands.
    #[allow(deprecated, reason = "its successor, aws-lc, adds minutes to every build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // One timeout cannot suit files of all sizes, so each call has its own.
    let mut options = ClientOptions::new().with_timeout_disabled();
    if let Some(path) = variables.get(CERTIFICATES) {
        let certificates = read_certificates(path).map_err(|cause| {
            SetupError(format!("{CERTIFICATES} names {path:?}, which cannot be read: {cause}"))
        })?;
        options = certificates.into_iter().fold(options, ClientOptions::with_root_certificate);
    }
    // The runtime waits an outage out, and must know of each request whose outcome is unknown.
    let no_retries = RetryConfig { max_retries: 0, ..RetryConfig::default() };
    let mut builder = AmazonS3Builder::new().with_client_options(options).with_retry(no_retries);
    for (name, value) in variables {
        let Ok(key) = name.to_ascii_lowercase().parse() else { continue };
        if value.chars().any(char::is_control) {
            return Err(SetupError(format!("{name} has a line break or the like; remove it")));
        }
        if matches!(key, AmazonS3ConfigKey::Endpoint | AmazonS3ConfigKey::S3Endpoint)
            && is_plain_http(name, value)?
        {
            builder = builder.with_allow_http(true);
        }
        builder = builder.with_config(key, value);
    }
    let builder = builder.with_bucket_name(bucket).with_disable_bulk_delete(true);
    builder.build().map_err(|cause| SetupError(format!("the AWS_* variables are wrong: {cause}")))
}

fn read_certificates(path: &str) -> Result<Vec<Certificate>, Box<dyn std::error::Error>> {
    Ok(Certificate::from_pem_bundle(&std::fs::read(path)?)?)
}

fn is_plain_http(name: &str, endpoint: &str) -> Result<bool, SetupError> {
    let url = reqwest::Url::parse(endpoint).ok().filter(|url| !url.authority().contains('@'));
    match url.as_ref().map(reqwest::Url::scheme) {
        Some("http") => Ok(true),
        Some("https") => Ok(false),
        _ => Err(SetupError(format!("{name} must be like https://HOST:PORT, with no keys in it"))),
    }
}
