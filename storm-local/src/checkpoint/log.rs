//! Where the parts of one task's state are.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::names::FileId;

/// Where a new part is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Part {
    /// In the manifest. Only a log's first part can be.
    Inline(Vec<u8>),
    Stored(FileId),
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Log {
    inline: Option<Vec<u8>>,
    spans: VecDeque<Span>,
}

/// Files whose names differ only in their barriers, which are consecutive. A state that changes
/// at every barrier thus takes a few bytes of the manifest, however long its log.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Span {
    first: FileId,
    len: usize,
}

impl Span {
    fn nth(self, n: usize) -> FileId {
        FileId { barrier: self.first.barrier + n as u64, ..self.first }
    }
}

impl Log {
    pub fn is_empty(&self) -> bool {
        self.inline.is_none() && self.spans.is_empty()
    }

    /// The part before those in [`files`](Self::files).
    pub fn inline(&self) -> Option<&[u8]> {
        self.inline.as_deref()
    }

    /// Oldest first.
    pub fn files(&self) -> impl Iterator<Item = FileId> {
        self.spans.iter().flat_map(|&span| (0..span.len).map(move |n| span.nth(n)))
    }

    /// Drops all but the latest parts.
    pub fn keep(&mut self, parts: usize) {
        let stored: usize = self.spans.iter().map(|span| span.len).sum();
        if parts <= stored {
            self.inline = None;
        }
        let mut excess = stored.saturating_sub(parts);
        while let Some(span) = self.spans.pop_front() {
            if excess < span.len {
                return self
                    .spans
                    .push_front(Span { first: span.nth(excess), len: span.len - excess });
            }
            excess -= span.len;
        }
    }

    pub fn push(&mut self, part: Part) {
        match (part, self.spans.back_mut()) {
            (Part::Inline(bytes), _) => *self = Self { inline: Some(bytes), ..Self::default() },
            (Part::Stored(id), Some(last)) if last.nth(last.len) == id => last.len += 1,
            (Part::Stored(first), _) => self.spans.push_back(Span { first, len: 1 }),
        }
    }
}
