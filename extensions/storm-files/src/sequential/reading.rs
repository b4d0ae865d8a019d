//! One input that is being read, from its start or from a bookmark.

use std::io::{self, ErrorKind, Read};

use crc32fast::Hasher;
use storm_local::reader::Partition;

use crate::compression::{Stream, skip};
use crate::disk::{Detached, Handle, Stamp};
use crate::input::Input;
use crate::position::{Bookmark, Position};
use crate::source::{BLOCK_BYTES, Piece};
use crate::text::{Block, Format, Splitter};

pub struct Reading {
    content: Content,
    splitter: Splitter,
    partition: Partition<Position>,
    bookmark: Bookmark,
    /// Where the stream is in the content, if the bookmark's checksum is kept up.
    position: Option<u64>,
}

enum Content {
    Stream(Stream),
    /// The handle is absent while it waits for its turn among too many others.
    File {
        rest: Detached,
        stamp: Stamp,
        handle: Option<Handle>,
    },
}

impl Reading {
    pub fn begin(
        input: &Input,
        partition: Partition<Position>,
        format: Format,
    ) -> io::Result<Self> {
        let (content, splitter) = (Content::Stream(input.open()?), Splitter::new(format));
        Ok(Self { content, splitter, partition, bookmark: Bookmark::START, position: None })
    }

    /// `None` if the input is not what it was when the bookmark was made.
    pub fn resume(
        input: &Input,
        partition: Partition<Position>,
        format: Format,
        bookmark: Bookmark,
    ) -> io::Result<Option<Self>> {
        let file = if let Input::File(path) = input { Some(Handle::at(path)?) } else { None };
        let content_from = |position| match &file {
            Some(file) => file.content_from(position),
            None => skip(input.open()?, position),
        };
        let (size, revision) = match &file {
            Some(file) => (file.stamp()?.size, file.revision()?),
            None => (0, None),
        };
        let is_untouched = revision.is_some() && revision == bookmark.revision;
        let is_resized = bookmark.length > 0 && !bookmark.is_at_end && size != bookmark.size;
        if is_resized || !(is_untouched || has_content_of(&bookmark, content_from(0)?)?) {
            return Ok(None);
        }
        let (splitter, position, content) = if bookmark.is_at_end {
            (Splitter::new(format), bookmark.length, Content::Stream(Box::new(io::empty())))
        } else {
            let (splitter, position) = Splitter::resume(format, content_from(0)?, bookmark.place)?;
            let content = match &file {
                Some(file) => Content::of(file, position)?,
                None => Content::Stream(content_from(position)?),
            };
            (splitter, position, content)
        };
        let bookmark = Bookmark { size, revision, ..bookmark };
        Ok(Some(Self { content, splitter, partition, bookmark, position: Some(position) }))
    }

    pub fn is_at_end(&self) -> bool {
        self.bookmark.is_at_end
    }

    /// Closes its file, if that can be opened again.
    pub fn close(&mut self) {
        if let Content::File { handle, .. } = &mut self.content {
            *handle = None;
        }
    }

    pub fn read(&mut self, input: &Input, buffer: &mut [u8]) -> io::Result<Piece> {
        let bytes = read(|buffer| self.content.read(input, buffer), buffer)?;
        let bookmark = &mut self.bookmark;
        if let Some(position) = &mut self.position {
            // An earlier run may have read further than it emitted.
            let known = (bookmark.length - *position).min(bytes.len() as u64);
            add_to_checksum(bookmark, &bytes[known as usize..]);
            *position += bytes.len() as u64;
        }
        let cut = self.splitter.push(bytes, bytes.is_empty());
        if !bookmark.is_at_end {
            (bookmark.place, bookmark.is_at_end) = (cut.end, bytes.is_empty());
        }
        let (partition, end) = (self.partition.clone(), Position::Stream(*bookmark));
        Ok(Piece { partition, block: Block::new(input.clone(), cut), known: None, time: None, end })
    }
}

impl Content {
    fn of(file: &Handle, position: u64) -> io::Result<Self> {
        let (rest, stamp) = (Detached::new(file, position)?, file.stamp()?);
        Ok(Self::File { rest, stamp, handle: Some(file.clone()) })
    }

    fn read(&mut self, input: &Input, buffer: &mut [u8]) -> io::Result<usize> {
        match (self, input) {
            (Self::Stream(stream), _) => stream.read(buffer),
            (Self::File { rest, handle: Some(handle), .. }, _) => rest.read(handle, buffer),
            (Self::File { rest, stamp, handle }, Input::File(path)) => {
                rest.read(handle.insert(Handle::open(path, *stamp)?), buffer)
            }
            (Self::File { .. }, _) => unreachable!("only a file is closed"),
        }
    }
}

/// Whether `content` begins with what had been read, and ends there if it did then.
fn has_content_of(bookmark: &Bookmark, content: Stream) -> io::Result<bool> {
    let mut content = content.take(bookmark.length + u64::from(bookmark.is_at_end));
    let (mut found, mut buffer) = (Bookmark::START, vec![0; BLOCK_BYTES]);
    loop {
        match read(|buffer| content.read(buffer), &mut buffer)? {
            [] => return Ok((found.length, found.crc32) == (bookmark.length, bookmark.crc32)),
            bytes => add_to_checksum(&mut found, bytes),
        }
    }
}

fn add_to_checksum(bookmark: &mut Bookmark, bytes: &[u8]) {
    let mut checksum = Hasher::new_with_initial(bookmark.crc32);
    checksum.update(bytes);
    (bookmark.crc32, bookmark.length) = (checksum.finalize(), bookmark.length + bytes.len() as u64);
}

fn read(
    mut once: impl FnMut(&mut [u8]) -> io::Result<usize>,
    buffer: &mut [u8],
) -> io::Result<&[u8]> {
    loop {
        match once(buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            length => return Ok(&buffer[..length?]),
        }
    }
}
