use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use serde_json::{Map, Value};

/// How to start a program that speaks the multilang protocol.
///
/// No shell is involved, so each argument reaches the program as it is.
///
/// ```
/// # use storm_multilang::Shell;
/// let split = Shell::new("python3").arg("split.py").bolt::<String>();
/// ```
#[derive(Clone)]
#[must_use]
pub struct Shell {
    pub(super) program: OsString,
    args: Vec<OsString>,
    variables: Vec<(OsString, OsString)>,
    folder: Option<PathBuf>,
    pub(super) conf: Map<String, Value>,
    pub(super) timeout: Duration,
}

impl Shell {
    /// Runs `program`, which is looked for on the `PATH`.
    pub fn new(program: impl Into<OsString>) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            variables: Vec::new(),
            folder: None,
            conf: Map::new(),
            timeout: Duration::from_secs(30),
        }
    }

    /// Adds an argument.
    pub fn arg(self, argument: impl Into<OsString>) -> Self {
        self.args([argument])
    }

    /// Adds several arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.args.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Sets an environment variable, besides those that it inherits.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Sets its working directory.
    pub fn current_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Adds a key to the configuration that it gets in the handshake.
    pub fn conf(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.conf.insert(key.into(), value.into());
        self
    }

    /// How long it may be silent while it owes an answer, before it counts as hung (30 s). That
    /// must cover its start and its slowest tuple, but not its backlog.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).envs(self.variables.iter().cloned());
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        command
    }

    /// How often a quiet child is checked on.
    pub(super) fn pulse(&self) -> Duration {
        (self.timeout / 4).clamp(Duration::from_millis(1), Duration::from_secs(1))
    }
}

impl fmt::Debug for Shell {
    // Arguments, variables and configuration are left out because they may be passwords.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shell").field("program", &self.program).finish_non_exhaustive()
    }
}
