//! Keeps each file's position at its first line that has not been acked.

use std::collections::{BTreeMap, HashSet};
use std::path::{self, Path};
use std::sync::Arc;
use std::time::{Duration, Instant};

use storm_core::{Context, Fault};

use super::position_file::{Marks, PositionFile};
use crate::Input;
use crate::read::{Block, Mark};

/// A crash repeats what was acked in about this long. Each save costs two syncs.
const SAVE_PERIOD: Duration = Duration::from_secs(1);

pub struct Progress {
    file: PositionFile,
    saved: Marks,
    /// For each input, its name in the file, and the end of its latest block.
    inputs: Vec<(String, Option<Mark>)>,
    /// The blocks with unacked lines, by number.
    open: BTreeMap<u64, OpenBlock>,
    latest: u64,
    /// Set while there may be something to save.
    save_at: Option<Instant>,
}

struct OpenBlock {
    block: Arc<Block>,
    is_acked: Vec<bool>,
    first_unacked: usize,
}

impl Progress {
    pub fn open(path: &Path, inputs: &[Input], ctx: &Context) -> Result<Self, Fault> {
        if ctx.task_count() > 1 {
            return Err(Fault::new(
                "a position file serves one task; to read in parallel, declare several spouts",
            ));
        }
        let (file, mut saved) = PositionFile::open(path).map_err(Fault::new)?;
        let (mut names, mut marked) = (HashSet::new(), Vec::new());
        for input in inputs {
            let name = match input {
                Input::File(path) => path::absolute(path)?.to_string_lossy().into_owned(),
                stream => stream.to_string(),
            };
            if !names.insert(name.clone()) {
                return Err(Fault::new(format_args!("{input} is listed twice; list it once")));
            }
            marked.push((name.clone(), saved.get(&name).copied()));
        }
        saved.retain(|name, _| names.contains(name) || Path::new(name).exists());
        file.save(&saved).map_err(Fault::new)?;
        Ok(Self { file, saved, inputs: marked, open: BTreeMap::new(), latest: 0, save_at: None })
    }

    pub fn marks(&self) -> Vec<Option<Mark>> {
        self.inputs.iter().map(|(_, mark)| *mark).collect()
    }

    /// The number of the block that was begun last.
    pub fn latest(&self) -> u64 {
        self.latest
    }

    pub fn begin(&mut self, block: &Arc<Block>, ctx: &Context) {
        self.latest += 1;
        self.inputs[block.input].1 = Some(block.mark(block.len()));
        if block.len() > 0 {
            let (block, is_acked) = (block.clone(), vec![false; block.len()]);
            self.open.insert(self.latest, OpenBlock { block, is_acked, first_unacked: 0 });
        }
        self.save_at.get_or_insert_with(|| ctx.now() + SAVE_PERIOD);
    }

    pub fn ack(&mut self, block: u64, at: usize, ctx: &Context) {
        let open = self.open.get_mut(&block).expect("each line is acked once");
        open.is_acked[at] = true;
        open.first_unacked +=
            open.is_acked[open.first_unacked..].iter().take_while(|&&it| it).count();
        if open.first_unacked == open.is_acked.len() {
            self.open.remove(&block);
        }
        self.save_at.get_or_insert_with(|| ctx.now() + SAVE_PERIOD);
    }

    /// Returns when to call it again.
    pub fn save_if_due(&mut self, ctx: &Context) -> Duration {
        let rest = self.save_at.map_or(Duration::MAX, |due| due - ctx.now());
        if !rest.is_zero() {
            return rest;
        }
        let failure = self.save().inspect_err(|error| ctx.report_error(error)).err();
        self.save_at = failure.map(|_| ctx.now() + SAVE_PERIOD);
        SAVE_PERIOD
    }

    pub fn save(&mut self) -> Result<(), String> {
        let mut marks = self.saved.clone();
        marks.extend(self.inputs.iter().filter_map(|(name, mark)| Some((name.clone(), (*mark)?))));
        let oldest = self.open.values().rev().map(|open| (open.block.input, open));
        for (input, open) in BTreeMap::from_iter(oldest) {
            marks.insert(self.inputs[input].0.clone(), open.block.mark(open.first_unacked));
        }
        if marks != self.saved {
            self.file.save(&marks)?;
            self.saved = marks;
        }
        Ok(())
    }
}
