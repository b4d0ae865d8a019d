//! Takes turns at surveying the files and reading them.

use std::collections::{HashMap, VecDeque};
use std::mem;
use std::path::Path;
use std::time::{Duration, Instant};

use storm_core::Timestamp;
use storm_local::reader::{Partition, ReaderContext};

use super::discover::discover;
use super::errors::Errors;
use super::file::{HOLD, QUIET, Tail};
use super::files::Files;
use super::gaps::Numbering;
use super::inputs::Inputs;
use super::losses;
use super::order::Order;
use super::relocate::relocate;
use super::survey::{Evidences, Outcome, Survey};
use crate::disk::{Folders, is_race};
use crate::event_time::Peek;
use crate::position::{Known, Position, Role};
use crate::sequential::NO_MATCH;
use crate::source::{NoFiles, Opened, Piece, Plan, Source, Step};

/// The least time between surveys.
const SURVEY_PERIOD: Duration = Duration::from_millis(50);
/// With thousands of files the time between surveys grows, to keep them to a tenth of a core.
const REST_PER_SURVEY: u32 = 9;

/// What the files had at the start.
#[derive(PartialEq)]
enum Backlog {
    Unknown,
    Queued,
    Read,
}

pub struct Tails {
    files: Files,
    folders: Folders,
    follows: bool,
    /// The tails that are due. Each is read as far as it had grown when it was queued.
    queue: VecDeque<(u64, u64)>,
    /// Present if the queue is in order of event time.
    order: Option<Order>,
    survey_at: Instant,
    /// Whether the next read begins with a survey, whatever the time.
    must_survey: bool,
    backlog: Backlog,
    errors: Errors,
    ctx: ReaderContext,
}

impl Tails {
    pub fn open(plan: &Plan, peek: Option<Peek>, ctx: &ReaderContext) -> Opened {
        if plan.rereads {
            return Err(
                "remove `reread_if_changed`, or else `follow`, `rotating` and `resume_from`".into(),
            );
        } else if ctx.is_stateful() && ctx.task_index() > 0 {
            return Ok(Box::new(NoFiles));
        }
        Ok(Box::new(Self {
            files: Files::new(Inputs::new(plan, ctx)?, plan.format),
            folders: Folders::new(plan.archive.clone()),
            follows: plan.follows,
            queue: VecDeque::new(),
            order: peek.map(|peek| Order::new(peek, plan.follows)),
            survey_at: ctx.now(),
            must_survey: true,
            backlog: Backlog::Unknown,
            errors: Errors::new(plan.follows),
            ctx: ctx.clone(),
        }))
    }

    fn survey(&mut self) -> Result<(), String> {
        let began = self.ctx.now();
        let mut survey = Survey::begin(&mut self.files, &mut self.folders, began, self.follows);
        let mut evidences = Evidences::new();
        let numbering = Numbering::of(&survey);
        let missing = relocate(&mut survey, &mut evidences);
        if let Some(missing) = &missing {
            let lost = missing.iter().map(|&it| losses::of_missing(&survey, &survey.files[it]));
            let lost = Vec::from_iter(lost.flatten());
            discover(&mut survey, missing, &mut evidences);
            let unseen = losses::of_unseen(&survey, missing, &evidences);
            let gaps = numbering.losses(&mut survey);
            survey.outcome.losses.extend(lost.into_iter().chain(unseen).chain(gaps));
            missing.iter().for_each(|&serial| survey.files.forget(serial));
        }
        let Outcome { errors, has_raced, losses } = survey.outcome;
        losses.iter().for_each(|loss| self.ctx.report_loss(loss));
        self.must_survey = has_raced && !self.follows;
        self.errors.bear(errors, has_raced, &self.files, &self.ctx)?;
        let is_complete = missing.is_some() && !has_raced;
        if is_complete {
            self.complete_survey()?;
        }
        self.tend(began);
        if let Some(order) = &mut self.order {
            order.review(&mut self.files, &mut self.queue, is_complete, began);
        }
        let now = self.ctx.now();
        self.survey_at = now + SURVEY_PERIOD.max((now - began) * REST_PER_SURVEY);
        Ok(())
    }

    fn complete_survey(&mut self) -> Result<(), String> {
        if self.backlog == Backlog::Unknown {
            self.backlog = Backlog::Queued;
        }
        let mut has_files = vec![false; self.files.inputs.all.len()];
        for tail in self.files.tails.values_mut() {
            (tail.is_restored, tail.was_rotated) = (false, tail.known.role != Role::Live);
            tail.surveyed = tail.known.fingerprint;
            has_files[tail.input] |= tail.known.role != Role::Earlier;
        }
        for (input, has_files) in has_files.into_iter().enumerate() {
            let watched = &mut self.files.inputs.all[input];
            let (is_new, selection) = (mem::take(&mut watched.is_new), &watched.selection);
            // A pattern that has matched before may have nothing for one run.
            let is_required = !self.follows && (is_new || !selection.is_pattern());
            if is_required && !has_files && !selection.path.exists() {
                let path = selection.path.clone();
                return Err(self.files.inputs.shown(input, &path).cannot_read(NO_MATCH));
            } else if is_new {
                let partition = selection.path.to_string_lossy().into_owned();
                self.files.announce(&partition, Position::Watched);
            }
        }
        Ok(())
    }

    /// Queues the tails that are due, and lets go of those that their writers have left.
    fn tend(&mut self, now: Instant) {
        let with_data = self.files.tails.values().filter(|tail| tail.known.stamp.size > 0);
        let latest: HashMap<&Path, _> =
            with_data.map(|it| (&*it.known.name, it.known.serial)).collect();
        let (mut due, mut ended, mut left) = (Vec::new(), Vec::new(), Vec::new());
        for (&serial, tail) in &self.files.tails {
            // Until a later file has data, the writer may well have this one open.
            let is_awaited =
                self.files.is_named(tail) && latest.get(&*tail.known.name) <= Some(&serial);
            let is_left = tail.known.role == Role::Rotated && !is_awaited;
            // A spreadsheet that is dropped in a folder may never get a last line ending.
            let is_dropped = self.files.format.csv.is_some() && !self.files.is_named(tail);
            let rest = now - tail.changed_at;
            if tail.is_due {
                // Damaged data stays so until its file changes.
                let may_be_read = tail.error.as_ref().is_none_or(|it| it.raw_os_error().is_some());
                due.extend(Some(serial).filter(|_| may_be_read && !tail.is_queued));
            } else if tail.is_inside_a_line() && (is_left || is_dropped) && rest >= QUIET {
                ended.push(serial);
            } else if tail.handle.is_some() && is_left && rest >= HOLD {
                left.push(serial);
            }
        }
        for serial in due {
            self.files[serial].is_queued = true;
            self.queue.push_back((serial, self.files[serial].known.fingerprint.length));
        }
        ended.into_iter().for_each(|serial| _ = self.files.end_line(serial));
        left.into_iter().for_each(|serial| self.files[serial].close());
    }

    /// Reads the first tail of the queue once, if there is one.
    fn read_first(&mut self, buffer: &mut [u8]) -> Result<Option<Step>, String> {
        while let Some(&(serial, share)) = self.queue.front() {
            let Some(tail) = self.files.tails.get_mut(&serial) else {
                self.queue.pop_front();
                continue;
            };
            // What was rotated away long ago ends in its turn, and not after later files.
            let is_old =
                tail.known.role == Role::Rotated && self.ctx.now() - tail.changed_at >= HOLD;
            let cut = match tail.read(buffer, !self.follows || is_old) {
                Ok(cut) => Some(cut),
                Err(error) if is_race(&error) => {
                    (tail.is_settled, self.must_survey) = (false, true);
                    self.files.hold(serial, Some(serial));
                    return Ok(Some(Step::Wait(SURVEY_PERIOD)));
                }
                Err(error) if !self.follows => {
                    return Err(self.files.shown(&self.files[serial]).cannot_read(error));
                }
                Err(error) => {
                    tail.error = Some(error);
                    None
                }
            };
            tail.error.take_if(|_| cut.is_some());
            // A log that grows as fast as it is read must leave turns for the others.
            let has_had_its_turn = self.follows
                && self.order.is_none()
                && tail.known.role == Role::Live
                && !tail.known.is_packed
                && cut.as_ref().is_some_and(|cut| cut.end.offset > share);
            if !tail.is_due || cut.is_none() || has_had_its_turn {
                tail.is_queued = false;
                self.queue.pop_front();
                if !self.follows {
                    tail.close();
                } else if has_had_its_turn && tail.is_due {
                    tail.is_queued = true;
                    self.queue.push_back((serial, tail.known.fingerprint.length));
                }
            }
            self.files.hold(serial, Some(serial));
            if let Some(cut) = cut {
                return Ok(Some(Step::Piece(self.files.piece(serial, cut))));
            }
        }
        Ok(None)
    }
}

impl Source for Tails {
    fn read(&mut self, buffer: &mut [u8]) -> Result<Step, String> {
        if self.must_survey || (self.follows && self.ctx.now() >= self.survey_at) {
            self.survey()?;
        }
        if self.must_survey {
            return Ok(Step::Wait(SURVEY_PERIOD));
        } else if let Some(piece) = self.files.news() {
            return Ok(Step::Piece(piece));
        }
        Ok(self.read_first(buffer)?.unwrap_or_else(|| {
            self.must_survey = self.follows;
            if self.backlog == Backlog::Queued {
                self.backlog = Backlog::Read;
            }
            if self.follows { Step::Wait(self.survey_at - self.ctx.now()) } else { Step::End }
        }))
    }

    fn advance(&mut self, piece: &mut Piece, latest: Option<Timestamp>) {
        if let Some(order) = &mut self.order {
            order.advance(&mut self.files, &mut self.queue, piece, latest);
        }
    }

    fn assigned(&mut self) -> Vec<Partition<Position>> {
        self.order.as_mut().map(Order::assigned).unwrap_or_default()
    }

    fn has_more(&self, partition: &Partition<Position>) -> bool {
        let tail = Known::serial_of(partition.name()).and_then(|it| self.files.tails.get(&it));
        tail.is_some_and(|tail| tail.is_queued)
    }

    fn seek(&mut self, partition: &str, position: Position) -> Result<(), String> {
        let files = &mut self.files;
        match position {
            Position::File { place, is_at_end, known, time } => {
                files.next_serial = files.next_serial.max(known.serial + 1);
                match files.inputs.covering(&known.name) {
                    Some(input) if files.inputs.is_own(input, &known.name) => {
                        let mut tail = Tail::new(known, input, files.format, self.ctx.now());
                        tail.time = time.unwrap_or(Timestamp::MIN);
                        files
                            .tails
                            .insert(tail.known.serial, tail.restored(partition, place, is_at_end));
                    }
                    // Its input may be listed again one day.
                    None if !known.path.exists() => files.announce(partition, Position::Gone),
                    _ => {}
                }
            }
            Position::Watched => {
                let input = files.inputs.named(Path::new(partition));
                input.into_iter().for_each(|input| files.inputs.all[input].is_new = false);
            }
            Position::Gone => {}
            Position::Stream(_) => {
                return Err(format!(
                    "its checkpoint was made without `follow`, `rotating` or `resume_from`, at \
                     `{partition}`; remove that option, or start with empty state"
                ));
            }
        }
        Ok(())
    }

    fn has_backlog(&self) -> bool {
        self.backlog != Backlog::Read
    }

    /// Surveys go on under backpressure, so that a file is opened before rotation removes it.
    fn idle(&mut self) -> Result<(), String> {
        if self.follows && self.ctx.now() >= self.survey_at { self.survey() } else { Ok(()) }
    }
}
