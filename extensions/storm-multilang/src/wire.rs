//! Multilang's framing: each message is JSON text, on any number of lines, then the line `end`.
//!
//! It is for programs that speak the protocol themselves.

use std::io::{self, BufRead, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The longest message that is read. A peer that never writes `end` cannot use more memory.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// Why a message could not be read. None of these quotes the message, since a handshake holds the
/// topology's configuration.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The stream failed.
    #[error("cannot read a multilang message: {0}")]
    Io(#[from] io::Error),
    /// The stream ended before the line `end`.
    #[error("the stream ended inside a multilang message")]
    Truncated,
    /// It is longer than [`MAX_MESSAGE_BYTES`].
    #[error("a multilang message is over {} MiB; send smaller tuples", MAX_MESSAGE_BYTES >> 20)]
    TooLong,
    /// It is not JSON, or not of the type that was asked for.
    #[error("a multilang message is malformed: {0}")]
    Malformed(#[from] serde_json::Error),
}

/// Reads messages, blocking until each is whole.
pub struct Reader<R> {
    input: R,
    text: Vec<u8>,
}

impl<R: BufRead> Reader<R> {
    /// Reads from `input`, which must be at the start of a message.
    pub fn new(input: R) -> Self {
        Self { input, text: Vec::new() }
    }

    /// The next message, or `None` if the stream ends between two messages.
    ///
    /// # Errors
    /// If the stream fails, or the message is cut short, too long or not an `M`.
    pub fn read<M: DeserializeOwned>(&mut self) -> Result<Option<M>, Error> {
        Ok(self.read_text()?.map(serde_json::from_slice).transpose()?)
    }

    /// Like [`read`](Self::read), but leaves the parsing to the caller.
    pub(crate) fn read_text(&mut self) -> Result<Option<&[u8]>, Error> {
        self.text.clear();
        loop {
            let length = self.text.len();
            let room = MAX_MESSAGE_BYTES + "end\r\n".len() - length;
            self.input.by_ref().take(room as u64).read_until(b'\n', &mut self.text)?;
            match &self.text[length..] {
                b"end\n" | b"end\r\n" => return Ok(Some(&self.text[..length])),
                _ if self.text.len() > MAX_MESSAGE_BYTES => return Err(Error::TooLong),
                [] if self.text.trim_ascii().is_empty() => return Ok(None),
                [] => return Err(Error::Truncated),
                _ => {}
            }
        }
    }
}

/// Writes one message, with a single `write_all`, and flushes it.
///
/// # Errors
/// If the message cannot be written as JSON, or the stream fails.
pub fn write(output: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    output.write_all(&encode(message)?)?;
    output.flush()
}

/// One message, framed.
pub(crate) fn encode(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(message)?;
    bytes.extend(b"\nend\n");
    Ok(bytes)
}
