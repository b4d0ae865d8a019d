//! `--state`: where checkpoints are kept. `--from-savepoint`: which one to start from.

use std::env;
use std::path::PathBuf;

use clap::builder::PathBufValueParser;
use clap::{Arg, ArgAction, ArgMatches, Command};
use storm_core::Config;
use storm_core::checkpoint::Policy;
use storm_local::Checkpoints;

use crate::error::Error;

const ID: &str = "storm-state";
const SAVEPOINT: &str = "storm-from-savepoint";
const REPEAT: &str = "storm-repeat-output";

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

/// The savepoint to go back to.
pub struct Origin {
    savepoint: String,
    repeats_output: bool,
}

/// Adds each flag, unless the program has one of that name.
pub fn offer(command: Command) -> Command {
    let state =
        Arg::new(ID).long("state").value_name("DIR_OR_URL").value_parser(PathBufValueParser::new());
    let flags = [
        state.help("Keep checkpoints in this folder or s3://BUCKET/PREFIX, and resume from them"),
        Arg::new(SAVEPOINT)
            .long("from-savepoint")
            .value_name("NAME")
            .help("Go back to this savepoint, in place of the latest checkpoint"),
        Arg::new(REPEAT)
            .long("repeat-output")
            .action(ArgAction::SetTrue)
            .help("Go back even behind what sinks have committed, so that they write it again"),
    ];
    flags.into_iter().fold(command, |command, flag| {
        let is_taken = command.get_arguments().any(|own| own.get_long() == flag.get_long());
        if is_taken { command } else { command.arg(flag) }
    })
}

impl Origin {
    pub fn given(matches: &ArgMatches) -> Result<Option<Self>, Error> {
        let repeats_output = matches.try_get_one(REPEAT).is_ok_and(|it| it == Some(&true));
        match matches.try_get_one::<String>(SAVEPOINT).ok().flatten() {
            Some(savepoint) => Ok(Some(Self { savepoint: savepoint.clone(), repeats_output })),
            None if repeats_output => {
                Err(Error::usage("`--repeat-output` needs `--from-savepoint NAME`"))
            }
            None => Ok(None),
        }
    }

    pub fn apply(self, config: Config) -> Result<Config, Error> {
        let policy = config.checkpoint_policy().filter(|policy| policy.store.is_some()).cloned();
        let mut policy =
            policy.ok_or_else(|| Error::usage("`--from-savepoint` needs `--state`"))?;
        policy.savepoint = Some(self.savepoint);
        policy.repeats_output |= self.repeats_output;
        Ok(config.checkpoints(policy))
    }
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
