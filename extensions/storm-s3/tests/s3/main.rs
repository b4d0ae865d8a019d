//! Every store here is given keys and a loopback endpoint, so none looks for a machine's role.

mod bucket;
mod setup;
mod stand_in;

use storm_s3::{S3Store, SetupError};

/// Later variables replace earlier ones.
fn store(url: &str, endpoint: &str, more: &[(&str, &str)]) -> Result<S3Store, SetupError> {
    let variables = [
        ("AWS_ENDPOINT_URL", endpoint),
        ("AWS_ACCESS_KEY_ID", "storm"),
        ("AWS_SECRET_ACCESS_KEY", "hunter2"),
    ];
    S3Store::new(url, variables.iter().chain(more).copied())
}
