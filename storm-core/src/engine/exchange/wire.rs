//! Batches and roots as they travel between processes.

use serde::{Deserialize, Serialize};

use super::tuples::Encoded;
use crate::TaskId;
use crate::engine::lineage::span::{Span, Spans};
use crate::engine::{Batch, Layout};

/// Far more than any batch holds. It bounds what a message can make its receiver do.
pub(crate) const MOST_TUPLES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Header<R> {
    edge: usize,
    from: TaskId,
    runs: R,
}

impl Batch {
    /// Appends a batch that is bound for another worker, and that is as its lane sent it.
    pub fn write(&self, out: Vec<u8>) -> Vec<u8> {
        let Encoded { bytes, .. } = self.tuples.downcast_ref().expect("its lane crosses workers");
        let header = Header { edge: self.edge, from: self.from, runs: self.cursor.runs() };
        let mut out = postcard::to_extend(&header, out).expect("numbers can be written");
        out.extend_from_slice(bytes);
        out
    }

    /// Reads a batch for the task `to`, unless that could not have been sent to it.
    pub fn read(bytes: &[u8], layout: &Layout, to: TaskId) -> Option<Self> {
        let (Header::<Vec<Span>> { edge, from, runs }, bytes) =
            postcard::take_from_bytes(bytes).ok()?;
        let spec = layout.graph.edges.get(edge)?;
        let is_sound = |run: &Span| {
            let is_known =
                run.roots.as_slice().iter().all(|root| root.ledger() < layout.ledgers.len());
            is_known && run.is_plausible()
        };
        let count = runs.iter().try_fold(0_usize, |count, run| count.checked_add(run.len()))?;
        let is_valid = layout.tasks(spec.from).contains(&from)
            && layout.tasks(spec.to).contains(&to)
            && (1..=MOST_TUPLES).contains(&count)
            && runs.iter().all(is_sound);
        let tuples = || Box::new(Encoded { count, bytes: bytes.to_vec() });
        is_valid.then(|| Self::new(edge, from, tuples(), Spans { list: runs, covered: count }))
    }
}

/// Writes one ledger's roots as the gaps between them, which mostly take a byte each. A backlog is
/// reported on every beat, and that must not fill the slow link that caused it.
pub(crate) mod gaps {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::Root;

    pub fn serialize<S: Serializer>(roots: &[Root], output: S) -> Result<S::Ok, S::Error> {
        let mut roots = roots.to_vec();
        roots.sort_unstable();
        roots.dedup();
        let gaps: Vec<_> = roots.windows(2).map(|pair| pair[1].since(pair[0])).collect();
        (roots.first(), gaps).serialize(output)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Root>, D::Error> {
        let (first, gaps) = <(Option<Root>, Vec<usize>)>::deserialize(input)?;
        let mut gaps = gaps.into_iter();
        Ok(std::iter::successors(first, |root| Some(root.plus(gaps.next()?))).collect())
    }
}
