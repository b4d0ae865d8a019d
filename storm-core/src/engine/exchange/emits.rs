use super::column::Column;
use crate::TaskId;
use crate::engine::lineage::span::Lineage;

/// What is known of the tuples in a buffer, besides the tuples themselves.
#[derive(Default)]
pub struct Emits {
    pub lineage: Lineage,
    /// If the buffer has several columns, that of each tuple, in the order of the emits.
    pub order: Vec<u16>,
    /// By column: the task that each tuple of a direct stream is for.
    pub addresses: Vec<Vec<TaskId>>,
    /// The memory that the tuples own.
    pub heap_bytes: usize,
}

/// A buffer's tuples: a column for each of its streams.
pub type Columns<'a, 'b> = &'a mut [&'b mut dyn Column];

impl Emits {
    pub fn addresses_of(&mut self, column: usize) -> &mut Vec<TaskId> {
        if self.addresses.len() <= column {
            self.addresses.resize_with(column + 1, Vec::new);
        }
        &mut self.addresses[column]
    }

    /// Keeps only the first few tuples.
    pub fn truncate(&mut self, columns: Columns<'_, '_>, count: usize) {
        if let [only] = columns {
            only.keep(count);
        }
        for column in self.order.drain(count.min(self.order.len())..) {
            let column = &mut columns[usize::from(column)];
            column.keep(column.count() - 1);
        }
        self.addresses.iter_mut().zip(columns).for_each(|(to, column)| to.truncate(column.count()));
        self.lineage.truncate(count);
    }

    pub fn clear(&mut self) {
        self.lineage.clear();
        self.order.clear();
        self.addresses.iter_mut().for_each(Vec::clear);
        self.heap_bytes = 0;
    }
}
