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

/// The same for acks. A share is written once for all the neighbours that are paid it.
pub mod acks {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use storm_acker::Root;

    #[derive(Serialize, Deserialize)]
    struct Written {
        #[serde(with = "super")]
        roots: Vec<Root>,
        /// Each share, and how many of the roots it is paid to.
        shares: Vec<([u8; 8], usize)>,
    }

    pub fn serialize<S: Serializer>(acks: &[(Root, u64)], output: S) -> Result<S::Ok, S::Error> {
        let shares = acks.chunk_by(|a, b| a.1 == b.1).map(|it| (it[0].1.to_le_bytes(), it.len()));
        let roots = acks.iter().map(|&(root, _)| root).collect();
        Written { roots, shares: shares.collect() }.serialize(output)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<(Root, u64)>, D::Error> {
        let Written { roots, shares } = Written::deserialize(input)?;
        let each = |(share, roots)| std::iter::repeat_n(u64::from_le_bytes(share), roots);
        Ok(roots.into_iter().zip(shares.into_iter().flat_map(each)).collect())
    }
}
