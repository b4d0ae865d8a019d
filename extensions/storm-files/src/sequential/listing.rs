//! What a spout's inputs stand for, and the names of their partitions.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use super::NO_MATCH;
use crate::disk::{Selection, Share};
use crate::input::Input;

/// One file or stream.
pub struct Listed {
    pub input: Input,
    /// Its path, `#`, and how often it has been listed before. A stream has no path.
    pub partition: String,
    pub is_own: bool,
}

/// Those of all tasks. If `resolves`, a partition's name does not depend on how its file is named.
pub fn list(inputs: &[Input], share: Share, resolves: bool) -> Result<Vec<Listed>, String> {
    let (mut all, mut times) = (Vec::new(), HashMap::<String, usize>::new());
    for (index, input) in inputs.iter().enumerate() {
        for (input, is_own) in expand(index, input, share)? {
            let path = match &input {
                Input::File(path) if resolves => {
                    fs::canonicalize(path).map_err(|error| input.cannot_read(error))?
                }
                Input::File(path) => path.clone(),
                Input::Stdin | Input::Text(_) => Default::default(),
            };
            let path = path.to_string_lossy();
            let before = times.entry(path.to_string()).and_modify(|it| *it += 1).or_default();
            all.push(Listed { partition: format!("{path}#{before}"), input, is_own });
        }
    }
    Ok(all)
}

pub fn path_of(partition: &str) -> Option<&Path> {
    partition.rsplit_once('#').filter(|(path, _)| !path.is_empty()).map(|(path, _)| Path::new(path))
}

/// What an input stands for, and whether each is this task's.
fn expand(index: usize, input: &Input, share: Share) -> Result<Vec<(Input, bool)>, String> {
    let selection = match input {
        Input::File(path) => {
            Some(Selection::new(path.clone()).map_err(|it| input.cannot_read(it))?)
        }
        Input::Stdin | Input::Text(_) => None,
    };
    let Some(selection) = selection.filter(Selection::is_several) else {
        return Ok(vec![(input.clone(), share.has_input(index))]);
    };
    let mut failure = None;
    let files = selection.list(|path, error| failure = Some(Input::from(path).cannot_read(error)));
    if let Some(failure) = failure {
        return Err(failure);
    } else if files.is_empty() && selection.is_pattern() {
        return Err(input.cannot_read(NO_MATCH));
    }
    Ok(files.into_iter().map(|it| (Input::from(&it.name), share.has_file(&it.name))).collect())
}
