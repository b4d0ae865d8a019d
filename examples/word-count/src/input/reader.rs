//! Reads on a thread of its own, because a spout that blocks can neither flush nor be killed.

use std::io::{self, BufRead, BufReader};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::task::Waker;
use std::thread;

use anyhow::{Context, Result, bail};

use super::Input;
use super::cutter::Cutter;
use super::decoder::Decoder;
use crate::progress::Progress;

/// Sentences cross to the spout a read at a time; one by one, the channel would be the bottleneck.
const BLOCK_BYTES: usize = 64 << 10;
const BLOCKS_AHEAD: usize = 4;

/// The sentences that one read completed.
struct Block {
    sentences: Vec<String>,
    bytes: u64,
    lines: u64,
}

/// The inputs, ready to be read in order.
pub struct Reader {
    inputs: Arc<[Input]>,
    progress: Progress,
}

impl Reader {
    pub fn new(inputs: &[Input], progress: Progress) -> Self {
        Self { inputs: inputs.into(), progress }
    }

    /// Starts the thread, which wakes `spout` whenever the feed has news. Nothing joins it, since
    /// it may be blocked on standard input for ever.
    pub fn start(&self, spout: Waker) -> io::Result<Feed> {
        let (sender, blocks) = mpsc::sync_channel(BLOCKS_AHEAD);
        let send = move |news| sender.send(news).inspect(|()| spout.wake_by_ref());
        let inputs = self.inputs.clone();
        thread::Builder::new().name("reader".into()).spawn(move || {
            let outcome = inputs.iter().try_for_each(|input| {
                read(input, |block| Ok(send(Ok(Some(block)))?)).with_context(|| input.cannot_read())
            });
            // This fails only if the run has ended, and nobody is left to tell.
            _ = send(outcome.map(|()| None));
        })?;
        Ok(Feed { blocks, progress: self.progress.clone() })
    }
}

/// Each input is decoded and cut afresh, so that no word spans two of them.
fn read(input: &Input, mut deliver: impl FnMut(Block) -> Result<()>) -> Result<()> {
    let mut source = BufReader::with_capacity(BLOCK_BYTES, input.open()?);
    let (mut decoder, mut cutter) = (Decoder::new(), Cutter::default());
    loop {
        let bytes = match source.fill_buf() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            bytes => bytes?,
        };
        let (length, is_last, lines_before) = (bytes.len(), bytes.is_empty(), cutter.lines());
        let sentences = cutter.cut(decoder.decode(bytes, is_last, lines_before + 1)?, is_last);
        deliver(Block { sentences, bytes: length as u64, lines: cutter.lines() - lines_before })?;
        if is_last {
            return Ok(());
        }
        source.consume(length);
    }
}

/// The spout's end of a [`Reader`].
pub struct Feed {
    /// `None` marks the end, so that a thread which died cannot pass for one that finished.
    blocks: Receiver<Result<Option<Block>>>,
    progress: Progress,
}

pub enum Polled {
    Block(Vec<String>),
    Waiting,
    Ended,
}

impl Feed {
    /// Never blocks. What it returns counts as progress, and what was only read ahead does not.
    pub fn poll(&mut self) -> Result<Polled> {
        let news = match self.blocks.try_recv() {
            Ok(news) => news?,
            Err(TryRecvError::Empty) => return Ok(Polled::Waiting),
            Err(TryRecvError::Disconnected) => bail!("the reader stopped before the input ended"),
        };
        let Some(block) = news else { return Ok(Polled::Ended) };
        self.progress.advance(block.bytes, block.lines);
        Ok(Polled::Block(block.sentences))
    }
}
