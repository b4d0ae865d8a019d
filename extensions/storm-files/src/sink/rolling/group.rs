use std::collections::HashMap;
use std::ops::Range;

use storm_core::CompactString;
use storm_local::Batch;

/// The records of a batch that have one file name, in order.
pub struct Group {
    pub name: CompactString,
    pub records: Vec<Record>,
}

pub struct Record {
    /// Its position in the batch.
    pub position: usize,
    pub bytes: Range<usize>,
}

impl Group {
    /// Copies the records to `bytes`, so that those of each group are end to end.
    pub fn all_in(batch: Batch<'_, CompactString>, bytes: &mut Vec<u8>) -> Vec<Self> {
        let (mut groups, mut by_name) = (Vec::<Self>::new(), HashMap::new());
        let (mut current, mut start) = (0, 0);
        for (position, (name, record)) in batch.iter().enumerate() {
            if groups.get(current).is_none_or(|group| group.name != *name) {
                current = *by_name.entry(name).or_insert_with(|| {
                    groups.push(Self { name: name.clone(), records: Vec::new() });
                    groups.len() - 1
                });
            }
            groups[current].records.push(Record { position, bytes: start..start + record.len() });
            start += record.len();
        }
        for record in groups.iter_mut().flat_map(|group| &mut group.records) {
            let start = bytes.len();
            bytes.extend_from_slice(&batch.bytes()[record.bytes.clone()]);
            record.bytes = start..bytes.len();
        }
        groups
    }
}
