use super::column::Received;
use super::labels::{Label, Labels};
use crate::TaskId;
use crate::engine::lineage::cursor::{Backlog, Cursor};
use crate::engine::lineage::span::{Lineage, Roots};

/// Tuples on their way to one task, from some tasks of one component.
///
/// Each stream's tuples are in a part of their own, since their types may differ. The labels say
/// how the parts interleave, and the lineage follows that order.
pub struct Batch {
    pub(crate) parts: Vec<Part>,
    pub(crate) labels: Labels,
    pub(crate) cursor: Cursor,
    pub(crate) len: usize,
    pub(crate) remaining: usize,
    bytes: usize,
}

pub struct Part {
    pub(crate) edge: usize,
    /// The position of the edge among the receiver's inputs, which the receiver fills in.
    pub(crate) input: usize,
    pub(crate) tuples: Tuples,
}

pub(crate) enum Tuples {
    Typed(Box<dyn Received>),
    /// For or from another worker. The receiving task decodes them, since it will free them.
    Encoded {
        count: usize,
        bytes: Vec<u8>,
    },
}

impl Part {
    pub(crate) fn new(edge: usize, tuples: Tuples) -> Self {
        Self { edge, input: 0, tuples }
    }

    #[inline(always)]
    pub(crate) fn typed(&mut self) -> &mut dyn Received {
        match &mut self.tuples {
            Tuples::Typed(tuples) => &mut **tuples,
            Tuples::Encoded { .. } => unreachable!("it is decoded first"),
        }
    }
}

impl Batch {
    pub(crate) fn new(parts: Vec<Part>, labels: Labels, lineage: Lineage, bytes: usize) -> Self {
        let len = lineage.covered;
        Self { parts, labels, cursor: Cursor::new(lineage), len, remaining: len, bytes }
    }

    /// One untracked tuple, as if it had just come from `sender`.
    pub(crate) fn alone(tuple: Box<dyn Received>, edge: usize, sender: TaskId) -> Self {
        let (mut labels, mut lineage) = (Labels::default(), Lineage::default());
        labels.extend(Label::new(sender, 0), 1);
        lineage.cover(&Roots::None, 0, 1);
        Self::new(vec![Part::new(edge, Tuples::Typed(tuple))], labels, lineage, 0)
    }

    /// One of the edges that it travels on. They all join the same two components in the same way.
    pub fn edge(&self) -> usize {
        self.parts[0].edge
    }

    /// How many tuples have yet to be executed.
    pub fn remaining(&self) -> usize {
        self.remaining
    }

    /// The memory that its tuples took when it was sent. Both ends of a link agree on it.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The trees of the tuples that have yet to be executed.
    pub fn backlog(&self) -> Backlog {
        Backlog::new(&self.cursor, self.remaining)
    }
}
