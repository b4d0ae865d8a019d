//! What comes of files that cannot be read.

use std::collections::HashMap;
use std::mem;
use std::time::Instant;

use storm_local::reader::ReaderContext;

use super::file::QUIET;
use super::files::Files;

pub struct Errors {
    /// When each present error was first seen, until it has been reported.
    since: HashMap<String, Option<Instant>>,
    follows: bool,
}

impl Errors {
    pub fn new(follows: bool) -> Self {
        Self { since: HashMap::new(), follows }
    }

    /// Takes those of a survey. A followed file that cannot be read is tried again, since it may be
    /// about to get its owner or the rest of its compressed data. The others go on meanwhile.
    pub fn bear(
        &mut self,
        mut errors: Vec<String>,
        has_raced: bool,
        files: &Files,
        ctx: &ReaderContext,
    ) -> Result<(), String> {
        let failed = files.tails.values().filter_map(|tail| Some((tail, tail.error.as_ref()?)));
        errors.extend(failed.map(|(tail, error)| files.shown(tail).cannot_read(error)));
        let (now, earlier) = (ctx.now(), mem::take(&mut self.since));
        for error in errors {
            let mut since = earlier.get(&error).copied().unwrap_or(Some(now));
            let is_lasting = since.take_if(|since| now - *since >= QUIET).is_some();
            if !self.follows && (is_lasting || !has_raced) {
                return Err(error);
            } else if is_lasting {
                ctx.report_loss(&error);
            }
            self.since.insert(error, since);
        }
        Ok(())
    }
}
