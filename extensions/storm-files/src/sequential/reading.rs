//! One input that is being read, from its start or from a bookmark.

use std::io::{self, ErrorKind, Read};

use crc32fast::Hasher;
use storm_local::reader::Partition;

use crate::compression::{Stream, skip};
use crate::disk::Handle;
use crate::input::Input;
use crate::position::{Bookmark, Position};
use crate::source::{BLOCK_BYTES, Piece};
use crate::text::{Block, Format, Splitter};

pub struct Reading {
    stream: Stream,
    splitter: Splitter,
    partition: Partition<Position>,
    bookmark: Bookmark,
    /// Where the stream is in the content, if the bookmark's checksum is kept up.
    position: Option<u64>,
}

impl Reading {
    pub fn begin(input: &Input, partition: &str, format: Format) -> io::Result<Self> {
        let (stream, splitter) = (input.open()?, Splitter::new(format));
        let partition = Partition::new(partition);
        Ok(Self { stream, splitter, partition, bookmark: Bookmark::START, position: None })
    }

    /// `None` if the input is not what it was when the bookmark was made.
    pub fn resume(
        input: &Input,
        partition: &str,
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
        let (splitter, position, stream) = if bookmark.is_at_end {
            (Splitter::new(format), bookmark.length, Box::new(io::empty()) as Stream)
        } else {
            let (splitter, position) = Splitter::resume(format, content_from(0)?, bookmark.place)?;
            (splitter, position, content_from(position)?)
        };
        let (partition, bookmark) =
            (Partition::new(partition), Bookmark { size, revision, ..bookmark });
        Ok(Some(Self { stream, splitter, partition, bookmark, position: Some(position) }))
    }

    pub fn is_at_end(&self) -> bool {
        self.bookmark.is_at_end
    }

    pub fn read(&mut self, input: &Input, buffer: &mut [u8]) -> io::Result<Piece> {
        let (bytes, bookmark) = (read(&mut self.stream, buffer)?, &mut self.bookmark);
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
        Ok(Piece { partition, block: Block::new(input.clone(), cut), known: None, end })
    }
}

/// Whether `content` begins with what had been read, and ends there if it did then.
fn has_content_of(bookmark: &Bookmark, content: Stream) -> io::Result<bool> {
    let mut content = content.take(bookmark.length + u64::from(bookmark.is_at_end));
    let (mut found, mut buffer) = (Bookmark::START, vec![0; BLOCK_BYTES]);
    loop {
        match read(&mut content, &mut buffer)? {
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

fn read<'a>(stream: &mut impl Read, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
    loop {
        match stream.read(buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            length => return Ok(&buffer[..length?]),
        }
    }
}
