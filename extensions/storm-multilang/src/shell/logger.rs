//! Logs what a child says, less any redacted value.

use std::io::{BufRead, BufReader, Read};

use storm_core::Context;

use super::message::{Message, Verb};
use super::secrecy::Secrecy;

/// A longer line of standard error is logged in parts.
const LINE_BYTES: u64 = 16 << 10;

#[derive(Clone)]
pub struct Logger {
    pub secrecy: Secrecy,
    pub ctx: Context,
}

impl Logger {
    /// An `error` is only scrubbed, since the task reports it.
    pub fn log(&self, message: &mut Message) {
        let (component, task) = (self.ctx.component(), self.ctx.task_id().number());
        let routine = || self.secrecy.scrub_recent(&message.text());
        let trouble = || self.secrecy.scrub(&message.text());
        match (message.command, message.level) {
            (Verb::Error, _) => message.msg = trouble().into(),
            (Verb::Log, Some(0)) => tracing::trace!(component, task, "{}", routine()),
            (Verb::Log, Some(1)) => tracing::debug!(component, task, "{}", routine()),
            (Verb::Log, Some(3)) => tracing::warn!(component, task, "{}", trouble()),
            (Verb::Log, Some(4)) => tracing::error!(component, task, "{}", trouble()),
            (Verb::Log, _) => tracing::info!(component, task, "{}", routine()),
            _ => {}
        }
    }

    /// Returns the last line.
    pub fn log_lines(&self, output: impl Read) -> String {
        let (component, task) = (self.ctx.component(), self.ctx.task_id().number());
        let (mut output, mut bytes, mut last) = (BufReader::new(output), Vec::new(), String::new());
        while let Ok(1..) = output.by_ref().take(LINE_BYTES).read_until(b'\n', &mut bytes) {
            if !bytes.trim_ascii().is_empty() {
                last = self.secrecy.scrub(&String::from_utf8_lossy(bytes.trim_ascii_end()));
                tracing::info!(component, task, "{last}");
            }
            bytes.clear();
        }
        last
    }
}
