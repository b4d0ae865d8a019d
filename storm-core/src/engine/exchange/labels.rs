//! Says who sent each tuple of a batch, and on which stream.

use serde::{Deserialize, Serialize};

use crate::TaskId;

/// A sender and a column, in sixteen bits each. A topology has too few tasks to overflow them.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Label(u32);

impl Label {
    #[inline]
    pub fn new(sender: TaskId, column: usize) -> Self {
        Self(sender.number() << 16 | column as u32)
    }

    #[inline]
    pub fn sender(self) -> TaskId {
        TaskId::new(self.0 >> 16)
    }

    /// Which of the batch's columns has the tuple.
    #[inline]
    pub fn column(self) -> usize {
        (self.0 as u16).into()
    }
}

/// A label for each of some tuples. It takes no room while they are all the same.
#[derive(Default, Serialize, Deserialize)]
pub struct Labels {
    /// The label of every tuple, if `each` is empty.
    all: Label,
    each: Vec<Label>,
}

impl Labels {
    /// Labels the tuples from position `from` up to `to`.
    #[inline]
    pub fn fill(&mut self, from: usize, to: usize, label: Label) {
        if self.each.is_empty() && (from == 0 || label == self.all) {
            self.all = label;
        } else {
            self.each.resize(from, self.all);
            self.each.resize(to, label);
        }
    }

    /// Labels one more tuple. It must be the only way that these labels are made.
    #[inline(always)]
    pub fn push(&mut self, label: Label) {
        self.each.push(label);
    }

    /// The label at `from`, and how many tuples have it without a break before `to`.
    #[inline(always)]
    pub fn stretch(&self, from: usize, to: usize) -> (Label, usize) {
        match self.each.get(from..to) {
            Some([first, rest @ ..]) => (*first, 1 + count_leading(rest, *first)),
            _ => (self.all, to - from),
        }
    }

    pub fn slice(&self, from: usize, to: usize) -> Self {
        Self { all: self.all, each: self.each.get(from..to).unwrap_or_default().to_vec() }
    }

    /// Moves them out, and leaves room for as many again.
    pub fn take(&mut self) -> Self {
        let each = Vec::with_capacity(self.each.len() + self.each.len() / 4);
        std::mem::replace(self, Self { all: self.all, each })
    }

    /// Whether they could be the labels of this many tuples.
    pub fn fit(&self, tuples: usize) -> bool {
        self.each.is_empty() || self.each.len() == tuples
    }
}

/// Compares several at a time, since where a short stretch ends cannot be predicted.
#[inline(always)]
fn count_leading(labels: &[Label], like: Label) -> usize {
    let (windows, rest) = labels.as_chunks::<8>();
    for (at, window) in windows.iter().enumerate() {
        let unlike = window.iter().rev().fold(0_u8, |bits, &it| bits << 1 | u8::from(it != like));
        if unlike != 0 {
            return at * window.len() + unlike.trailing_zeros() as usize;
        }
    }
    labels.len() - rest.len() + rest.iter().take_while(|&&it| it == like).count()
}
