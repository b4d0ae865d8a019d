//! Notices, by their numbers, rotated files that were made and removed between two runs.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::survey::Survey;
use crate::disk::names::{self, Kinship};
use crate::input::Input;
use crate::position::Role;

/// The logs as the last run left them.
pub struct Numbering {
    /// The tail of each log's own file.
    live: Vec<u64>,
    /// By log: the lowest number of its rotated files.
    lowest: HashMap<PathBuf, u64>,
}

fn kinship(log: &Path, path: &Path) -> Option<Kinship> {
    Kinship::of(&names::of(log), &names::of(path))
}

impl Numbering {
    /// Call it before the files are relocated.
    pub fn of(survey: &Survey) -> Self {
        let (mut live, mut lowest) = (Vec::new(), HashMap::<PathBuf, u64>::new());
        for (&serial, tail) in survey.files.tails.iter().filter(|(_, tail)| tail.is_restored) {
            let known = &tail.known;
            if known.role == Role::Live {
                live.push(serial);
            } else if let Some(number) = kinship(&known.log, &known.path).and_then(|it| it.number) {
                let least = lowest.entry(known.log.clone()).or_insert(number);
                *least = number.min(*least);
            }
        }
        Self { live, lowest }
    }

    /// Call it once new files have been discovered.
    pub fn losses(&self, survey: &mut Survey) -> Vec<String> {
        self.live.iter().filter_map(|&serial| self.gap_after(survey, serial)).collect()
    }

    /// Looks between the file that the last run was reading and the log's present one.
    fn gap_after(&self, survey: &mut Survey, serial: u64) -> Option<String> {
        let known = survey.files.tails.get(&serial)?.known.clone();
        let Kinship { number, is_certain, .. } = kinship(&known.log, &known.path)?;
        let number_of = |path: &Path| kinship(&known.log, path)?.number;
        let (number, relatives) = (number?, survey.relatives(&known.log).ok()?);
        let present: BTreeSet<_> = relatives.iter().filter_map(|it| number_of(&it.path)).collect();

        let tails = survey.files.tails.range(serial..).map(|(_, tail)| &tail.known);
        let later = tails.filter(|it| it.log == known.log && it.role == Role::Rotated);
        let mut ends: BTreeSet<_> = later.filter_map(|it| number_of(&it.path)).collect();
        // Where each rotation moves every file up by one, the newest always has the same number.
        let lowest = self.lowest.get(&known.log);
        let has_moved_up = is_certain
            && present.range(..number).all(|it| ends.contains(it))
            && present.range(number..).nth(1).map_or(lowest.is_none(), |it| !ends.contains(it));
        ends.extend(has_moved_up.then(|| number.min(*lowest.unwrap_or(&1))));

        let absent = (*ends.first()?..=*ends.last()?).find(|it| !present.contains(it))?;
        Some(format!(
            "{} was rotated several times since the last run, and its rotated file number {absent} \
             is gone, so any lines that it had are lost; keep rotated files until they have been read",
            Input::from(&known.log)
        ))
    }
}
