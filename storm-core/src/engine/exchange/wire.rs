//! Batches as they travel between processes: a header, then the bytes of each part.

use serde::{Deserialize, Serialize};

use super::batch::{Batch, Part, Tuples};
use super::encode::PIECE_TUPLES;
use super::labels::Labels;
use crate::TaskId;
use crate::engine::lineage::span::Lineage;
use crate::topology::layout::Layout;

#[derive(Serialize, Deserialize)]
struct PartHeader {
    edge: usize,
    count: usize,
    bytes: usize,
}

impl Batch {
    /// Appends a batch that is bound for another worker, and that is as its channel sent it.
    pub fn write(&self, out: Vec<u8>) -> Vec<u8> {
        let encoded = || {
            self.parts.iter().map(|Part { edge, tuples, .. }| match tuples {
                Tuples::Encoded { count, bytes } => {
                    (PartHeader { edge: *edge, count: *count, bytes: bytes.len() }, bytes)
                }
                Tuples::Typed(_) => unreachable!("its channel crosses workers"),
            })
        };
        let parts: Vec<_> = encoded().map(|(header, _)| header).collect();
        let header = (parts, &self.labels, &**self.cursor.lineage());
        let mut out = postcard::to_extend(&header, out).expect("numbers can be written");
        encoded().for_each(|(_, bytes)| out.extend_from_slice(bytes));
        out
    }

    /// Reads a batch for the task `to`, unless that could not have been sent to it.
    pub fn read(bytes: &[u8], layout: &Layout, to: TaskId) -> Option<Self> {
        let ((headers, labels, lineage), mut bytes): ((Vec<PartHeader>, Labels, Lineage), _) =
            postcard::take_from_bytes(bytes).ok()?;
        let is_valid = (1..=PIECE_TUPLES).contains(&lineage.covered)
            && lineage.is_plausible(layout.ledgers.len())
            && labels_match(&headers, &labels, lineage.covered, layout, to).is_some();
        let size = is_valid.then_some(bytes.len())?;
        let parts = headers.iter().map(|&PartHeader { edge, count, bytes: size }| {
            let bytes = bytes.split_off(..size)?.to_vec();
            Some(Part::new(edge, Tuples::Encoded { count, bytes }))
        });
        let parts = parts.collect::<Option<_>>()?;
        bytes.is_empty().then(|| Self::new(parts, labels, lineage, size))
    }
}

/// Checks that the labels count each part's tuples, and name tasks that send to `to` on its edge.
fn labels_match(
    parts: &[PartHeader],
    labels: &Labels,
    total: usize,
    layout: &Layout,
    to: TaskId,
) -> Option<()> {
    let is_of = |component, task| layout.tasks(component).binary_search(&task).is_ok();
    let edges = parts.iter().map(|part| layout.graph.edges.get(part.edge));
    let edges: Vec<_> = edges.collect::<Option<_>>()?;
    (labels.fit(total) && edges.iter().all(|edge| is_of(edge.to, to))).then_some(())?;
    let mut counts = vec![0; parts.len()];
    for (label, stretch) in labels.stretches(0, total) {
        is_of(edges.get(label.column())?.from, label.sender()).then_some(())?;
        counts[label.column()] += stretch;
    }
    parts.iter().map(|part| part.count).eq(counts).then_some(())
}
