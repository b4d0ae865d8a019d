//! The way back to Storm.

use std::io::{self, Write};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;

use super::ServeError;
use crate::values::Values;
use crate::wire;

pub struct StormWriter(Mutex<Box<dyn Write + Send>>);

#[derive(Serialize)]
struct Emit<'a> {
    command: &'a str,
    stream: &'a str,
    tuple: &'a Values,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    anchors: &'a [&'a str],
    need_task_ids: bool,
}

impl StormWriter {
    /// Keeps standard output for the protocol, where one `println!` would kill Storm's worker.
    #[cfg(unix)]
    pub fn take_stdout() -> io::Result<Self> {
        let stdout = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?;
        rustix::stdio::dup2_stdout(io::stderr())?;
        Ok(Self(Mutex::new(Box::new(std::fs::File::from(stdout)))))
    }

    #[cfg(not(unix))]
    pub fn take_stdout() -> io::Result<Self> {
        Ok(Self(Mutex::new(Box::new(io::stdout()))))
    }

    pub fn send(&self, message: &impl Serialize) {
        // A write fails only if Storm has gone, which ends standard input too.
        _ = wire::write(&mut *self.0.lock(), message);
    }

    pub fn emit(&self, stream: &str, tuple: &Values, id: Option<String>, anchors: &[&str]) {
        self.send(&Emit { command: "emit", stream, tuple, id, anchors, need_task_ids: false });
    }

    pub fn settle(&self, command: &str, id: &str) {
        self.send(&json!({ "command": command, "id": id }));
    }

    pub fn sync(&self) {
        self.send(&json!({ "command": "sync" }));
    }

    /// Shows an error in Storm's UI.
    pub fn error(&self, error: impl ToString) {
        self.send(&json!({ "command": "error", "msg": error.to_string() }));
    }

    pub fn report(&self, error: ServeError) -> ServeError {
        self.error(&error);
        error
    }
}
