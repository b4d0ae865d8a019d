//! One file that has been seen, and how far it has been read.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use storm_core::Timestamp;
use storm_local::reader::Partition;

use crate::compression::Stream;
use crate::disk::{Detached, Fingerprint, Handle, Stamp, race};
use crate::event_time::Peek;
use crate::input::Input;
use crate::position::{Known, Position, Role};
use crate::source::Piece;
use crate::text::{Block, Cut, Format, Place, Splitter};

/// A file that has lost its name stays open for this long after its last change, for a writer that
/// is slow to let go of it. That keeps its disk space too, so it is not for ever.
pub const HOLD: Duration = Duration::from_secs(60);
/// After this long, a writer is taken to have finished a file, and an error not to be a passing one.
pub const QUIET: Duration = Duration::from_secs(5);

pub struct Tail {
    pub known: Arc<Known>,
    pub input: usize,
    pub handle: Option<Handle>,
    /// Whether it has bytes that have not been read.
    pub is_due: bool,
    pub is_queued: bool,
    /// Whether only its handle still leads to it.
    pub is_removed: bool,
    /// Whether it comes from an earlier run, and no survey has been completed since.
    pub is_restored: bool,
    /// Whether it had lost its log's name by the end of the last survey.
    pub was_rotated: bool,
    /// Whether it cannot have changed unless its stamp has.
    pub is_settled: bool,
    /// When it last grew or moved.
    pub changed_at: Instant,
    /// Its fingerprint at the end of the last survey.
    pub surveyed: Fingerprint,
    /// Why it could not be read.
    pub error: Option<io::Error>,
    /// Its [event time](crate::event_time).
    pub time: Timestamp,
    /// When it had been rotated, and its writer had last been seen not to have begun the next file.
    pub awaited_at: Option<Instant>,
    pub partition: Partition<Position>,
    /// Whether that has stopped holding event time back.
    pub has_ended: bool,
    format: Format,
    /// Where its first unfinished line begins.
    place: Place,
    reading: Option<Reading>,
}

struct Reading {
    splitter: Splitter,
    /// How much of the content the splitter has had.
    position: u64,
    /// What is left of a packed file.
    unpacked: Option<Detached>,
}

impl Tail {
    pub fn new(known: Arc<Known>, input: usize, format: Format, now: Instant) -> Self {
        Self {
            input,
            handle: None,
            is_due: known.role != Role::Earlier && known.stamp.size > 0,
            is_queued: false,
            is_removed: false,
            is_restored: false,
            was_rotated: false,
            is_settled: false,
            changed_at: now.checked_sub(known.stamp.age().min(HOLD)).unwrap_or(now),
            surveyed: known.fingerprint,
            error: None,
            time: Timestamp::MIN,
            awaited_at: None,
            has_ended: false,
            partition: Partition::new(known.partition_name()),
            format,
            place: Place::START,
            reading: None,
            known,
        }
    }

    pub fn restored(self, partition: &str, place: Place, is_at_end: bool) -> Self {
        Self {
            partition: Partition::new(partition),
            place,
            is_due: self.is_due && !is_at_end,
            is_restored: true,
            was_rotated: self.known.role != Role::Live,
            ..self
        }
    }

    pub fn known_mut(&mut self) -> &mut Known {
        Arc::make_mut(&mut self.known)
    }

    /// The number of the first line that has not been given out.
    pub fn line(&self) -> u64 {
        self.place.line
    }

    /// Whether no more than so many bytes have been read.
    pub fn is_within(&self, length: u64) -> bool {
        self.reading.as_ref().map_or(self.place.offset, |reading| reading.position) <= length
    }

    pub fn is_inside_a_line(&self) -> bool {
        self.reading.as_ref().is_some_and(|reading| reading.splitter.is_inside_a_line())
    }

    /// Of a rotated file: whether even a slow writer has gone on to the next.
    pub fn has_been_left(&self, now: Instant) -> bool {
        now - self.awaited_at.map_or(self.changed_at, |it| it.max(self.changed_at)) >= QUIET
    }

    /// Learns its time, if it has not been begun.
    pub fn peek(&mut self, peek: &Peek) {
        let first_time = || {
            let handle = self.open(&self.known.path, self.known.stamp).ok()?;
            let start = Reading::begin(&handle, self.format, self.place).ok()?;
            let time = peek.first_time(start.splitter, handle.content_from(start.position).ok()?);
            time.filter(|_| handle.begins_with(self.known.fingerprint).unwrap_or(false))
        };
        if self.time == Timestamp::MIN && self.is_within(0) {
            self.time = first_time().unwrap_or(Timestamp::MIN);
        }
    }

    /// Takes in the present state of its file, unless that no longer begins as it did.
    pub fn refresh(&mut self, handle: &Handle, now: Instant) -> io::Result<bool> {
        let stamp = handle.stamp()?;
        let is_settled = stamp.is_settled();
        let (fingerprint, is_packed) = (handle.fingerprint(stamp.size)?, handle.is_packed()?);
        // Checked last, so that bytes written after a truncation cannot slip through.
        if !handle.begins_with(self.known.fingerprint)? {
            return Ok(false);
        }
        if is_packed != self.known.is_packed {
            // It was too short to tell.
            self.reading = None;
        }
        if fingerprint.length > self.known.fingerprint.length {
            let has_writer = self.known.may_grow || self.known.fingerprint.length > 0;
            (self.is_due, self.error) = (self.known.role != Role::Earlier, None);
            self.changed_at =
                now.checked_sub(stamp.age().min(HOLD)).filter(|_| self.is_restored).unwrap_or(now);
            self.known_mut().may_grow = has_writer && !is_packed;
        }
        if (stamp, fingerprint) != (self.known.stamp, self.known.fingerprint) {
            let known = self.known_mut();
            (known.stamp, known.fingerprint, known.is_packed) = (stamp, fingerprint, is_packed);
        }
        self.is_settled = is_settled;
        Ok(true)
    }

    /// Goes on in a copy of its file, which may be packed.
    pub fn move_to_copy(&mut self, path: &Path, handle: &Handle, has_more: bool) -> io::Result<()> {
        let stamp = handle.stamp()?;
        let (fingerprint, is_packed) = (handle.fingerprint(stamp.size)?, handle.is_packed()?);
        let known = self.known_mut();
        (known.stamp, known.fingerprint, known.is_packed) = (stamp, fingerprint, is_packed);
        known.path = path.into();
        self.is_due |= has_more && self.known.role != Role::Earlier;
        (self.is_removed, self.is_settled, self.error) = (false, false, None);
        self.reading.iter_mut().for_each(|reading| reading.unpacked = None);
        self.close();
        Ok(())
    }

    pub fn close(&mut self) {
        self.handle = None;
    }

    /// Reads once. If the file has ended and `is_complete`, so has its last line.
    pub fn read(&mut self, buffer: &mut [u8], is_complete: bool) -> io::Result<Cut> {
        let Known { path, stamp, is_packed, fingerprint, .. } = &*self.known;
        let handle = match &self.handle {
            Some(handle) => handle,
            None => self.handle.insert(Handle::open(path, *stamp)?),
        };
        let mut reading = match self.reading.take() {
            Some(reading) => reading,
            None => Reading::begin(handle, self.format, self.place)?,
        };
        let outcome = reading.read(handle, &self.known, buffer);
        // An error too may come of a truncation.
        let outcome = if handle.begins_with(*fingerprint)? { outcome } else { Err(race()) };
        let reading = self.reading.insert(reading);
        let length = outcome.inspect_err(|_| reading.unpacked = None)?;
        reading.position += length as u64;
        self.is_due = length > 0 && (*is_packed || reading.position < fingerprint.length);
        let is_last = !self.is_due && (is_complete || *is_packed);
        Ok(self.cut(&buffer[..length], is_last))
    }

    /// Gives the splitter bytes, which may be none.
    pub fn cut(&mut self, bytes: &[u8], is_last: bool) -> Cut {
        let Some(reading) = &mut self.reading else {
            return Cut { end: self.place, ..Splitter::new(self.format).push(&[], false) };
        };
        let cut = reading.splitter.push(bytes, is_last);
        self.place = cut.end;
        if is_last {
            self.reading = None;
        }
        cut
    }

    pub fn piece(&self, source: Input, cut: Cut) -> Piece {
        let (known, is_at_end) = (self.known.clone(), !self.is_due && !self.is_inside_a_line());
        let time = Some(self.time).filter(|&time| time > Timestamp::MIN);
        let end = Position::File { place: self.place, is_at_end, known: known.clone(), time };
        let (partition, block) = (self.partition.clone(), Block::new(source, cut));
        Piece { partition, block, known: Some(known), time, end }
    }

    /// Its handle, or else one on the file that has been seen at `path`.
    pub fn open(&self, path: &Path, seen: Stamp) -> io::Result<Handle> {
        self.handle.clone().map_or_else(|| Handle::open(path, seen), Ok)
    }
}

impl Reading {
    fn begin(handle: &Handle, format: Format, mut place: Place) -> io::Result<Self> {
        if place.offset == 0 && format.csv.is_none() {
            place.offset = hole(handle.unpacked()?)?;
        }
        let (splitter, position) = Splitter::resume(format, handle.unpacked()?, place)?;
        Ok(Self { splitter, position, unpacked: None })
    }

    fn read(&mut self, handle: &Handle, known: &Known, buffer: &mut [u8]) -> io::Result<usize> {
        if !known.is_packed {
            let rest = known.fingerprint.length.saturating_sub(self.position);
            return handle.bytes_from(self.position).take(rest).read(buffer);
        }
        let unpacked = match &mut self.unpacked {
            Some(unpacked) => unpacked,
            None => self.unpacked.insert(Detached::new(handle, self.position)?),
        };
        unpacked.read(handle, buffer)
    }
}

/// How many NULs it begins with. A writer that does not append goes on at its old offset after a
/// truncation, and leaves those. Up to three are the start of text in another encoding.
fn hole(content: Stream) -> io::Result<u64> {
    let (mut content, mut length) = (BufReader::new(content), 0);
    loop {
        let bytes = content.fill_buf()?;
        let nuls = bytes.iter().take_while(|&&byte| byte == 0).count();
        length += nuls as u64;
        if nuls == 0 {
            return Ok(if length > 3 { length } else { 0 });
        }
        content.consume(nuls);
    }
}
