//! Reads on a thread of its own, because a spout that blocks can neither flush nor be killed.

use std::sync::mpsc::{self, Receiver, SyncSender, TryRecvError};
use std::sync::{Arc, Weak};
use std::task::Waker;
use std::thread;
use std::time::Duration;

use storm_core::{Context, Fault};

use super::{Block, Polled, Reader};

const BLOCK_BYTES: usize = 64 << 10;
const BLOCKS_AHEAD: usize = 4;

type ReadResult = Result<Polled<Block>, String>;

/// The spout's end of a [`Reader`].
pub enum Feed {
    /// The thread holds a weak reference to `_wanted`.
    Thread { results: Receiver<ReadResult>, _wanted: Arc<()> },
    /// In a simulation, where a thread would break determinism.
    Inline(Box<dyn Reader>),
}

impl Feed {
    pub fn start(reader: Box<dyn Reader>, ctx: &Context) -> Result<Self, Fault> {
        if ctx.is_simulated() {
            return Ok(Self::Inline(reader));
        }
        let ((sender, results), wanted) = (mpsc::sync_channel(BLOCKS_AHEAD), Arc::new(()));
        let (is_wanted, spout) = (Arc::downgrade(&wanted), ctx.waker());
        // Nothing joins it, since it may be blocked on standard input for ever.
        let thread = thread::Builder::new().name("file-reader".into());
        thread.spawn(move || run(reader, &sender, &is_wanted, &spout))?;
        Ok(Self::Thread { results, _wanted: wanted })
    }

    /// Never blocks.
    pub fn poll(&mut self) -> Result<Polled<Block>, Fault> {
        let result = match self {
            Self::Inline(reader) => reader.read(&mut vec![0; BLOCK_BYTES]),
            Self::Thread { results, .. } => match results.try_recv() {
                Ok(result) => result,
                Err(TryRecvError::Empty) => Ok(Polled::Waiting(Duration::MAX)),
                Err(TryRecvError::Disconnected) => Err("the reader stopped before the end".into()),
            },
        };
        result.map_err(Fault::permanent)
    }
}

fn run(
    mut reader: Box<dyn Reader>,
    sender: &SyncSender<ReadResult>,
    is_wanted: &Weak<()>,
    spout: &Waker,
) {
    let mut buffer = vec![0; BLOCK_BYTES];
    while is_wanted.strong_count() > 0 {
        let result = reader.read(&mut buffer);
        if let Ok(Polled::Waiting(time)) = result {
            thread::sleep(time);
            continue;
        }
        let is_last = !matches!(result, Ok(Polled::Some(_)));
        _ = sender.send(result);
        spout.wake_by_ref();
        if is_last {
            return;
        }
    }
}
