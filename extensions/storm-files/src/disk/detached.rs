//! A file's content that can be read on after the file has been closed and opened again.

use std::io::{self, Read};
use std::sync::Arc;

use parking_lot::Mutex;

use super::fingerprint::Handle;
use crate::compression::{self, Stream};

/// How many files a task keeps open. macOS allows a process 256 descriptors.
pub const MOST_OPEN: usize = 64;

/// It has a handle only during a read. So any number of compressed files can be read in turns, and
/// none is decompressed again from its start.
pub struct Detached {
    content: Stream,
    lent: Lent,
}

type Lent = Arc<Mutex<Option<Handle>>>;

struct Raw {
    lent: Lent,
    position: u64,
}

impl Detached {
    /// What the file holds once decompressed, from `position` on.
    pub fn new(handle: &Handle, position: u64) -> io::Result<Self> {
        let lent = Arc::new(Mutex::new(Some(handle.clone())));
        let content = if handle.is_packed()? {
            let raw = Raw { lent: lent.clone(), position: 0 };
            compression::skip(compression::unpack(raw)?, position)?
        } else {
            Box::new(Raw { lent: lent.clone(), position })
        };
        lent.lock().take();
        Ok(Self { content, lent })
    }

    pub fn read(&mut self, handle: &Handle, buffer: &mut [u8]) -> io::Result<usize> {
        *self.lent.lock() = Some(handle.clone());
        let outcome = self.content.read(buffer);
        self.lent.lock().take();
        outcome
    }
}

impl Read for Raw {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let lent = self.lent.lock();
        let handle = lent.as_ref().expect("it is read only with a handle");
        let length = handle.bytes_from(self.position).read(buffer)?;
        self.position += length as u64;
        Ok(length)
    }
}
