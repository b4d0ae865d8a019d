//! Writes roots for another worker as the gaps between them, which mostly take two bytes each.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use storm_acker::Root;

#[derive(Serialize, Deserialize)]
enum Step {
    /// This many trees after the last root, in the same ledger.
    Gap(u16),
    Jump(Root),
}

pub fn serialize<S: Serializer>(roots: &[Root], output: S) -> Result<S::Ok, S::Error> {
    let step = |at: usize| {
        let (last, root) = (roots[at.saturating_sub(1)], roots[at]);
        let gap = root.since(last) as u16;
        if at > 0 && last.plus(gap.into()) == root { Step::Gap(gap) } else { Step::Jump(root) }
    };
    output.collect_seq((0..roots.len()).map(step))
}

pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Root>, D::Error> {
    let mut last = None;
    let root = |step| {
        last = match step {
            Step::Gap(gap) => last.map(|last: Root| last.plus(gap.into())),
            Step::Jump(root) => Some(root),
        };
        last.ok_or_else(|| serde::de::Error::custom("a gap before any root"))
    };
    Vec::<Step>::deserialize(input)?.into_iter().map(root).collect()
}
