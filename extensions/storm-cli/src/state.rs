//! `--state`: where checkpoints are kept.

use std::env;
use std::path::PathBuf;

use clap::builder::PathBufValueParser;
use clap::{Arg, ArgMatches, Command};
use storm_core::Config;
use storm_core::checkpoint::Policy;
use storm_local::Checkpoints;

use crate::error::Error;

const ID: &str = "storm-state";
const FLAG: &str = "state";

/// Those that say which server has a bucket, and who is asking. The others name files and roles
/// that only this machine has.
const BUCKET_VARIABLES: [&str; 9] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_DEFAULT_REGION",
    "AWS_ENDPOINT",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
    "AWS_REGION",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_VIRTUAL_HOSTED_STYLE_REQUEST",
];

pub enum Location {
    Folder(PathBuf),
    Url(String),
}

/// Adds the flag, unless the program has one of that name.
pub fn offer(command: Command) -> Command {
    if command.get_arguments().any(|argument| argument.get_long() == Some(FLAG)) {
        return command;
    }
    let flag =
        Arg::new(ID).long(FLAG).value_name("DIR_OR_URL").value_parser(PathBufValueParser::new());
    command.arg(
        flag.help("Keep checkpoints in this folder or s3://BUCKET/PREFIX, and resume from them"),
    )
}

impl Location {
    pub fn given(matches: &ArgMatches) -> Option<Self> {
        let path = matches.try_get_one::<PathBuf>(ID).ok()??;
        // A mistyped URL must not become a folder, where the run would start from nothing.
        let url = path.to_str().filter(|text| text.contains("://") || text.starts_with("s3:"));
        Some(url.map_or_else(|| Self::Folder(path.clone()), |url| Self::Url(url.into())))
    }

    /// Replaces the store, and keeps the rest of what the program said about checkpoints.
    pub fn apply(&self, config: Config) -> Result<Config, Error> {
        let checkpoints = match self {
            Self::Folder(path) => Checkpoints::folder(path),
            Self::Url(url) if url.starts_with("s3:") => bucket(url)?,
            Self::Url(_) => return Err(Error::usage("`--state` takes a folder or an s3:// URL")),
        };
        let mut policy = config.checkpoint_policy().cloned().unwrap_or_default();
        policy.store = Policy::from(checkpoints).store;
        Ok(config.checkpoints(policy))
    }

    /// The variables that workers on Storm need to reach it.
    pub fn variables_for_storm(&self) -> Result<Vec<&'static str>, Error> {
        match self {
            Self::Folder(path) if path.is_relative() => Err(Error::usage(
                "each worker on Storm has a directory of its own, which ends with it; give `--state` \
                 an s3:// URL, or the absolute path of a folder that all supervisors share",
            )),
            Self::Folder(_) => Ok(Vec::new()),
            Self::Url(_) => Ok(BUCKET_VARIABLES
                .into_iter()
                .filter(|name| env::var_os(name).is_some())
                .collect()),
        }
    }
}

#[cfg(feature = "s3")]
fn bucket(url: &str) -> Result<Checkpoints, Error> {
    let store = storm_s3::S3Store::from_env(url);
    store.map(Checkpoints::store).map_err(|cause| Error::usage(format!("`--state`: {cause}")))
}

#[cfg(not(feature = "s3"))]
fn bucket(_url: &str) -> Result<Checkpoints, Error> {
    Err(Error::usage("this program was built without S3; turn on the `s3` feature of `storm-cli`"))
}
