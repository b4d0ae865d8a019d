//! Reads a file from a mark onwards, and then the files that took its name.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use storm_core::Context;

use super::block::{Block, Identity, Mark, Place};
use super::rotation::{self, Generation, HEAD_BYTES};
use super::splitter::Splitter;
use crate::Input;

pub struct Tail {
    input: usize,
    live: PathBuf,
    wrap: Option<usize>,
    current: Reading,
    /// Found at the end of the current file, which is read once more for what came meanwhile.
    next: Option<Generation>,
    ctx: Context,
}

struct Reading {
    generation: Generation,
    inode: u64,
    head: Vec<u8>,
    position: u64,
    splitter: Splitter,
}

impl Reading {
    fn new(generation: Generation, mark: Option<Mark>, wrap: Option<usize>) -> io::Result<Self> {
        let inode = rotation::inode(&generation.file.metadata()?);
        let head = rotation::head(&generation.file, HEAD_BYTES)?;
        let place = mark.map_or(Place::START, |mark| mark.place);
        let (splitter, position) = Splitter::resume(wrap, &head, place);
        Ok(Self { generation, inode, head, position, splitter })
    }

    fn at(live: &Path, mark: Option<Mark>, wrap: Option<usize>, ctx: &Context) -> io::Result<Self> {
        if let Some(mark) = mark {
            if let Some(generation) = rotation::locate(live, &mark)? {
                return Self::new(generation, Some(mark), wrap);
            }
            ctx.report_error(format_args!(
                "`{}` was truncated or replaced, so it is read from its start. Any lines from {} \
                 on of the old file are lost; keep rotated files beside it, uncompressed",
                live.display(),
                mark.place.line
            ));
        }
        Self::new(Generation { path: live.into(), file: File::open(live)? }, None, wrap)
    }

    fn identity(&self) -> Identity {
        rotation::identity(self.inode, &self.head)
    }

    /// Returns `None` if the file is no longer what was read before.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        let mut file = &self.generation.file;
        file.seek(SeekFrom::Start(self.position))?;
        let length = file.read(buffer)?;
        // Checked afterwards, so that bytes written after a truncation cannot slip through.
        let head = rotation::head(file, HEAD_BYTES)?;
        if !head.starts_with(&self.head) || file.metadata()?.len() < self.position {
            return Ok(None);
        }
        (self.head, self.position) = (head, self.position + length as u64);
        Ok(Some(length))
    }
}

impl Tail {
    pub fn open(
        input: usize,
        live: PathBuf,
        mark: Option<Mark>,
        wrap: Option<usize>,
        ctx: &Context,
    ) -> io::Result<Self> {
        let current = Reading::at(&live, mark, wrap, ctx)?;
        Ok(Self { input, live, wrap, current, next: None, ctx: ctx.clone() })
    }

    pub fn input(&self) -> usize {
        self.input
    }

    /// The next block, or `None` at what is now the end.
    pub fn read(&mut self, buffer: &mut [u8]) -> io::Result<Option<Block>> {
        let Some(length) = self.current.read(buffer)? else {
            let mark =
                Mark { place: self.current.splitter.place(), identity: self.current.identity() };
            self.current = Reading::at(&self.live, Some(mark), self.wrap, &self.ctx)?;
            self.next = None;
            return Ok(Some(self.block(&[], false)));
        };
        if length > 0 {
            return Ok(Some(self.block(&buffer[..length], false)));
        }
        if let Some(next) = self.next.take() {
            let last = self.block(&[], true);
            self.current = Reading::new(next, None, self.wrap)?;
            return Ok(Some(last));
        }
        self.next = rotation::successor(&self.live, &self.current.generation.file)?;
        if self.next.is_some() { self.read(buffer) } else { Ok(None) }
    }

    pub fn block(&mut self, bytes: &[u8], is_last: bool) -> Block {
        Block {
            input: self.input,
            source: Input::File(self.current.generation.path.clone()),
            identity: self.current.identity(),
            bytes_read: bytes.len(),
            cut: self.current.splitter.push(bytes, is_last),
        }
    }
}
