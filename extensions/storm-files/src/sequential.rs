//! Reads inputs of any kind from start to end, one after another.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};

use storm_local::reader::{Partition, ReaderContext};

use crate::compression::Stream;
use crate::disk::{Selection, Share};
use crate::input::Input;
use crate::position::Position;
use crate::source::{Opened, Piece, Plan, Source, Step};
use crate::text::{Block, Format, Splitter};

pub const NO_MATCH: &str = "no file has that name, or fits that pattern";

pub struct Sequential {
    /// Each with its input's place in the list, since one may be listed twice.
    unread: VecDeque<(usize, Input)>,
    format: Format,
    open: Option<(Stream, Splitter, Partition<Position>)>,
}

impl Sequential {
    pub fn open(plan: &Plan, ctx: &ReaderContext) -> Opened {
        let mut unread = VecDeque::new();
        for (index, input) in plan.inputs.iter().enumerate() {
            unread.extend(expand(index, input, Share::of(ctx))?.into_iter().map(|it| (index, it)));
        }
        // A wrong name is refused now, not after the files before it have been read.
        for (_, input) in &unread {
            input.size().map_err(|error| input.cannot_read(error))?;
        }
        Ok(Box::new(Self { unread, format: plan.format, open: None }))
    }

    fn piece(&mut self, index: usize, source: &Input, buffer: &mut [u8]) -> io::Result<Piece> {
        let (stream, splitter, partition) = match &mut self.open {
            Some(open) => open,
            None => {
                let partition = Partition::new(format!("{source}#{index}"));
                self.open.insert((source.open()?, Splitter::new(self.format), partition))
            }
        };
        let length = loop {
            match stream.read(buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                length => break length?,
            }
        };
        let (cut, partition) = (splitter.push(&buffer[..length], length == 0), partition.clone());
        if length == 0 {
            self.unread.pop_front();
            self.open = None;
        }
        let end = Position::Stream(cut.end);
        Ok(Piece { partition, block: Block::new(source.clone(), cut), known: None, end })
    }
}

impl Source for Sequential {
    fn read(&mut self, buffer: &mut [u8]) -> Result<Step, String> {
        let Some((index, source)) = self.unread.front().cloned() else { return Ok(Step::End) };
        self.piece(index, &source, buffer).map(Step::Piece).map_err(|it| source.cannot_read(it))
    }

    fn seek(&mut self, partition: &str, _: Position) -> Result<(), String> {
        Err(format!(
            "{partition} is read from its start; to go on from a position, use `resume_from`"
        ))
    }
}

/// A task's share of what an input stands for.
fn expand(index: usize, input: &Input, share: Share) -> Result<Vec<Input>, String> {
    let selection = match input {
        Input::File(path) => {
            Some(Selection::new(path.clone()).map_err(|it| input.cannot_read(it))?)
        }
        Input::Stdin | Input::Text(_) => None,
    };
    let Some(selection) = selection.filter(Selection::is_several) else {
        return Ok(Vec::from_iter(share.has_input(index).then(|| input.clone())));
    };
    let mut failure = None;
    let files = selection.list(|path, error| failure = Some(Input::from(path).cannot_read(error)));
    if let Some(failure) = failure {
        return Err(failure);
    } else if files.is_empty() && selection.is_pattern() {
        return Err(input.cannot_read(NO_MATCH));
    }
    let own = files.into_iter().filter(|file| share.has_file(&file.name));
    Ok(own.map(|file| Input::File(file.name)).collect())
}
