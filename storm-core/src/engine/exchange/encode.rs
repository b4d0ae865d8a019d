//! Turns a batch's tuples into bytes for another worker, and back.

use storm_acker::Shares;

use super::batch::{Batch, Part, Tuples};
use super::column::Received;
use super::labels::Labels;
use crate::engine::lineage::span::{Lineage, Splitter};
use crate::topology::Graph;
use crate::{Fault, Tuple, codec};

/// A batch for another worker is cut into pieces of about this size, so that acks can pass it.
const PIECE_BYTES: usize = 64 * 1_024;
/// A piece has at most this many tuples. That bounds what a message can make its receiver do.
pub const PIECE_TUPLES: usize = 1 << 16;
/// The most that one tuple may take when it is encoded.
pub const LARGEST_TUPLE: usize = 60 * 1_024 * 1_024;

/// Encodes the tuples on each edge, in the order of their labels, as one or more batches.
pub fn into_pieces(
    columns: Vec<(usize, Box<dyn Received>)>,
    labels: &Labels,
    mut lineage: Lineage,
    shares: &mut Shares,
    graph: &Graph,
) -> Result<Vec<Batch>, Fault> {
    let (total, mut splitter) = (lineage.covered, Splitter::new(&mut lineage));
    let (mut pieces, mut done, mut done_by_column) = (Vec::new(), 0, vec![0; columns.len()]);
    while done < total {
        let (first, last) = (done, total.min(done + PIECE_TUPLES));
        let (mut encoded, mut size) = (vec![(0, Vec::new()); columns.len()], 0);
        while done < last && size < PIECE_BYTES {
            let (label, stretch) = labels.stretches(done, last).next().expect("one is left");
            let ((edge, tuples), next) = (&columns[label.column()], done_by_column[label.column()]);
            let (count, bytes) = &mut encoded[label.column()];
            let before = bytes.len();
            bytes.reserve((stretch * 16).min(PIECE_BYTES));
            let added = tuples.encode(next..next + stretch, bytes, before + PIECE_BYTES - size);
            let added = match added {
                Ok(added) => added,
                Err(error) => {
                    let fault = cannot_cross(graph, *edge, &error);
                    if error.is_too_deep() {
                        // The run ends, and dropping such a tuple could overflow the stack.
                        std::mem::forget(columns);
                    }
                    return Err(fault);
                }
            };
            if bytes.len() - before > LARGEST_TUPLE + PIECE_BYTES {
                let why = format!("it takes over {} MiB; send a key to it", LARGEST_TUPLE >> 20);
                return Err(cannot_cross(graph, *edge, &why));
            }
            (*count, done, size) = (*count + added, done + added, size + bytes.len() - before);
            done_by_column[label.column()] += added;
        }
        let parts = columns
            .iter()
            .zip(encoded)
            .map(|(&(edge, _), (count, bytes))| Part::new(edge, Tuples::Encoded { count, bytes }));
        let mut piece = Lineage::default();
        splitter.move_to(&mut piece, done - first, shares);
        pieces.push(Batch::new(parts.collect(), labels.slice(first, done), piece, size));
    }
    Ok(pieces)
}

/// Decodes so many tuples.
pub type Decoder = fn(usize, &[u8]) -> Result<Box<dyn Received>, codec::Error>;

pub fn decode<T: Tuple>(count: usize, mut bytes: &[u8]) -> Result<Box<dyn Received>, codec::Error> {
    let mut tuples = Vec::<T>::with_capacity(count);
    for _ in 0..count {
        tuples.push(codec::decode(&mut bytes)?);
    }
    if !bytes.is_empty() {
        return Err(codec::Error::malformed("some are left"));
    }
    Ok(Box::new(tuples.into_iter()))
}

impl Part {
    pub(crate) fn decode(&mut self, decode: Decoder, graph: &Graph) -> Result<(), Fault> {
        if let Tuples::Encoded { count, bytes } = &self.tuples {
            let tuples =
                decode(*count, bytes).map_err(|why| cannot_cross(graph, self.edge, &why))?;
            self.tuples = Tuples::Typed(tuples);
        }
        Ok(())
    }
}

#[cold]
fn cannot_cross(graph: &Graph, edge: usize, why: &dyn std::fmt::Display) -> Fault {
    let edge = &graph.edges[edge];
    let (tuple, bolt) = (graph.stream_of(edge).tuple_type, &graph.components[edge.to].name);
    Fault::new(format_args!("a `{tuple}` could not be sent to `{bolt}` in another worker: {why}"))
}
