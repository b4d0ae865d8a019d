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

/// A label for each of some tuples, kept once for each *stretch* of neighbours that share one.
#[derive(Default, Serialize, Deserialize)]
pub struct Labels {
    /// Apart from the last, so that tuples with one label need no memory.
    earlier: Vec<Stretch>,
    last: Stretch,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Stretch {
    label: Label,
    /// The position after its last tuple.
    end: u32,
}

impl Labels {
    /// Labels the next tuples.
    #[inline]
    pub fn extend(&mut self, label: Label, tuples: usize) {
        if label != self.last.label && self.last.end > 0 {
            self.earlier.push(self.last);
        }
        self.last = Stretch { label, end: self.last.end + tuples as u32 };
    }

    /// Labels one more tuple, with no branch on its label, since streams interleave unpredictably.
    #[inline(always)]
    pub fn push(&mut self, label: Label) {
        let (last, before) = (self.last, self.earlier.len());
        self.earlier.push(last);
        self.earlier.truncate(before + usize::from((label != last.label) & (last.end > 0)));
        self.last = Stretch { label, end: last.end + 1 };
    }

    /// The stretches of the tuples from position `from` up to `to`: each label, and how many have it.
    #[inline(always)]
    pub fn stretches(&self, mut from: usize, to: usize) -> impl Iterator<Item = (Label, usize)> {
        let mut earlier =
            self.earlier[self.earlier.partition_point(|it| it.end as usize <= from)..].iter();
        std::iter::from_fn(move || {
            let stretch = (from < to).then(|| earlier.next().unwrap_or(&self.last))?;
            let start = std::mem::replace(&mut from, to.min(stretch.end as usize));
            Some((stretch.label, from - start))
        })
    }

    pub fn slice(&self, from: usize, to: usize) -> Self {
        let mut slice = Self::default();
        self.stretches(from, to).for_each(|(label, tuples)| slice.extend(label, tuples));
        slice
    }

    /// Moves them out, and leaves room for as many again.
    pub fn take(&mut self) -> Self {
        let earlier = Vec::with_capacity(self.earlier.len() + self.earlier.len() / 4);
        std::mem::replace(self, Self { earlier, last: Stretch::default() })
    }

    /// Whether they could be the labels of this many tuples.
    pub fn fit(&self, tuples: usize) -> bool {
        let ends = self.earlier.iter().chain([&self.last]).map(|stretch| stretch.end);
        self.last.end as usize == tuples && [0].into_iter().chain(ends).is_sorted_by(|a, b| a < b)
    }
}
