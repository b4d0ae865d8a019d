//! The inputs that a task watches, and the files that they name now.

use std::collections::HashMap;
use std::path::{self, Path, PathBuf};
use std::{env, io};

use storm_core::Context;

use crate::disk::{Found, Selection, Share, resolve};
use crate::input::Input;
use crate::position_file::PositionFile;
use crate::source::Plan;

pub struct Watched {
    /// Its path is absolute, so that a position does not depend on the current folder.
    pub selection: Selection,
    /// Whether no survey, of this run or an earlier one, has seen what it had at first.
    pub is_new: bool,
    /// What was put before a relative path.
    folder: Option<PathBuf>,
}

pub struct Inputs {
    pub all: Vec<Watched>,
    by_path: HashMap<PathBuf, usize>,
    share: Share,
    position_files: Vec<PathBuf>,
}

impl Inputs {
    pub fn new(plan: &Plan, ctx: &Context) -> Result<Self, String> {
        let (mut all, mut by_path) = (Vec::new(), HashMap::new());
        for input in &plan.inputs {
            let watched = Watched::new(input).map_err(|error| input.cannot_read(error))?;
            let is_again = by_path.insert(watched.selection.path.clone(), all.len()).is_some();
            if is_again && (plan.position_file.is_some() || ctx.is_stateful()) {
                return Err(format!("{input} is listed twice; list it once"));
            }
            all.push(watched);
        }
        let position_files = plan.position_file.iter().flat_map(|it| PositionFile::paths(it));
        // A file may be renamed into another task's share, which would read it a second time.
        let share = if ctx.is_stateful() { Share::ALL } else { Share::of(ctx) };
        Ok(Self { all, by_path, share, position_files: position_files.collect() })
    }

    /// The input that is exactly this path.
    pub fn named(&self, path: &Path) -> Option<usize> {
        self.by_path.get(path).copied()
    }

    /// The input that a file of this name would come from.
    pub fn covering(&self, name: &Path) -> Option<usize> {
        self.named(name).or_else(|| self.all.iter().position(|it| it.selection.covers(name)))
    }

    pub fn is_own(&self, input: usize, name: &Path) -> bool {
        if name == self.all[input].selection.path {
            self.share.has_input(input)
        } else {
            self.share.has_log(name)
        }
    }

    pub fn is_position_file(&self, path: &Path) -> bool {
        let is_it = |own: &PathBuf| own.file_name() == path.file_name() && *own == resolve(path);
        self.position_files.iter().any(is_it)
    }

    /// This task's files, each with its input.
    pub fn list(&self, mut on_error: impl FnMut(&Path, io::Error)) -> Vec<(usize, Found)> {
        let mut files = Vec::new();
        for (input, watched) in self.all.iter().enumerate() {
            files.extend(watched.selection.list(&mut on_error).into_iter().map(|it| (input, it)));
        }
        files.retain(|(input, it)| {
            self.is_own(*input, &it.name) && !self.is_position_file(&it.name)
        });
        files
    }

    /// A path as its input was written, for messages.
    pub fn shown(&self, input: usize, path: &Path) -> Input {
        let folder = self.all[input].folder.as_ref();
        folder.and_then(|folder| path.strip_prefix(folder).ok()).unwrap_or(path).into()
    }
}

impl Watched {
    fn new(input: &Input) -> io::Result<Self> {
        let only_files = || io::Error::other("only a file can be followed or resumed");
        let Input::File(path) = input else { return Err(only_files()) };
        match path.metadata() {
            Ok(metadata) if metadata.is_file() => drop(input.size()?),
            Ok(metadata) if !metadata.is_dir() => return Err(only_files()),
            _ => {}
        }
        let folder = path.is_relative().then(env::current_dir).transpose()?;
        Ok(Self { selection: Selection::new(path::absolute(path)?)?, is_new: true, folder })
    }
}
