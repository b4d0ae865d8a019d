//! What a bolt's state is kept by. Another field of the same type would mix new keys in with the old.

use serde::{Deserialize, Serialize};

use crate::codec::Error;
use crate::topology::Graph;

const VERSION: u8 = 1;

/// One edge that brings a bolt its keys. They are saved as the version, and a list in postcard.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct KeyedEdge {
    /// The sender and its stream.
    source: String,
    /// Separated by commas. There are none if a function gives the key.
    pub fields: String,
    /// Whether the key may be the value of a `#[redact]` field.
    pub is_redacted: bool,
}

impl KeyedEdge {
    pub fn all_into(graph: &Graph, bolt: usize) -> Vec<Self> {
        let keyed = graph.inputs(bolt).filter(|edge| edge.grouping.key.is_some());
        let edges = keyed.map(|edge| {
            let (stream, fields) = (graph.stream_of(edge), &edge.grouping.fields);
            let is_in_key = |name: &str| {
                fields.is_empty() || fields.iter().any(|path| path.split('.').next() == Some(name))
            };
            Self {
                source: format!("{}.{}", graph.components[edge.from].name, stream.name),
                fields: fields.join(", "),
                is_redacted: stream.fields.iter().any(|it| it.redacted && is_in_key(it.name)),
            }
        });
        edges.collect()
    }

    pub fn encode(edges: &[Self]) -> Vec<u8> {
        postcard::to_extend(edges, vec![VERSION]).expect("it is plain data")
    }

    pub fn decode(part: &[u8]) -> Result<Vec<Self>, Error> {
        let edges = part.strip_prefix(&[VERSION]).and_then(|it| postcard::from_bytes(it).ok());
        edges.ok_or_else(|| Error::malformed("a later release wrote them"))
    }

    /// Today's edge that has taken this saved one's place with other fields, if there is one. Edges may
    /// come and go, and the same fields may come from another sender.
    pub fn usurper<'a>(&self, saved: &[Self], now: &'a [Self]) -> Option<&'a Self> {
        let is_same = |a: &Self, b: &Self| (&a.source, &a.fields) == (&b.source, &b.fields);
        if self.fields.is_empty() || now.iter().any(|edge| is_same(edge, self)) {
            return None;
        }
        let has_moved = now.iter().any(|edge| edge.fields == self.fields);
        let mut added = now.iter().filter(|edge| !saved.iter().any(|old| is_same(old, edge)));
        added.find(|edge| !edge.fields.is_empty() && (edge.source == self.source || !has_moved))
    }
}
