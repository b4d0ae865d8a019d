//! Each target marks points on a circle of hashes, and a key belongs to the next point round.
//! A new target only adds points, so it takes keys from the others and moves none between them.

use storm_core::KeyHasher;

/// A target's share of the circle varies by about one over the square root of this: 6%.
const POINTS_PER_TARGET: u64 = 256;

#[derive(Clone, Debug, Default)]
pub struct Ring {
    /// Each point's hash and target, in order of hash.
    points: Vec<(u64, usize)>,
}

impl Ring {
    /// Points come from a target's position, not its task id, which shifts when another
    /// component grows.
    pub fn new(targets: usize) -> Self {
        let points_of = |target: usize| {
            (0..POINTS_PER_TARGET)
                .map(move |point| (KeyHasher::hash(&vec![target as u64, point]), target))
        };
        let mut points: Vec<_> = (0..targets).flat_map(points_of).collect();
        points.sort_unstable();
        Self { points }
    }

    pub fn owner(&self, hash: u64) -> usize {
        let next = self.points.partition_point(|&(point, _)| point < hash);
        self.points.get(next).unwrap_or(&self.points[0]).1
    }
}
