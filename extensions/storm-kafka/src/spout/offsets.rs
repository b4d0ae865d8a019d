//! The commit rule: a partition may be committed up to its lowest unsettled offset.
//!
//! Only offsets that were emitted can be unsettled, so the gaps that compaction and transactions
//! leave hold nothing back.

use std::collections::VecDeque;

/// Fewer settled entries than this are not worth a sweep.
const SWEEP_FROM: usize = 4_096;

/// The progress of one partition. Its memory follows the number of unsettled records, however far
/// the partition has been read past the oldest.
pub struct Offsets {
    /// Emitted offsets, rising, and whether each has settled. The first never has.
    window: VecDeque<(i64, bool)>,
    unsettled: usize,
    /// Everything below this has been emitted or passed over.
    next: i64,
}

impl Offsets {
    pub fn starting_at(next: i64) -> Self {
        Self { window: VecDeque::new(), unsettled: 0, next }
    }

    /// Offsets must come in rising order.
    #[inline]
    pub fn emit(&mut self, offset: i64) {
        debug_assert!(offset >= self.next);
        self.window.push_back((offset, false));
        self.unsettled += 1;
        self.next = offset + 1;
    }

    /// Nothing more will be emitted below `next`.
    pub fn pass_to(&mut self, next: i64) {
        self.next = self.next.max(next);
    }

    /// Each emitted offset must be settled at most once.
    #[inline]
    pub fn settle(&mut self, offset: i64) {
        // Without gaps, an offset's place is its distance from the first.
        let guess = (offset - self.window[0].0) as usize;
        let place = match self.window.get(guess) {
            Some(entry) if entry.0 == offset => guess,
            _ => self.window.binary_search_by_key(&offset, |entry| entry.0).expect("emitted"),
        };
        self.window[place].1 = true;
        self.unsettled -= 1;
        while self.window.pop_front_if(|entry| entry.1).is_some() {}
        if self.window.len() > SWEEP_FROM + 2 * self.unsettled {
            self.window.retain(|entry| !entry.1);
        }
    }

    /// Where the next reader of the partition should start.
    pub fn commit_point(&self) -> i64 {
        self.window.front().map_or(self.next, |entry| entry.0)
    }

    pub fn is_settled(&self) -> bool {
        self.unsettled == 0
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn after(emitted: &[i64], settled: &[i64]) -> Offsets {
        let mut offsets = Offsets::starting_at(0);
        emitted.iter().for_each(|&offset| offsets.emit(offset));
        settled.iter().for_each(|&offset| offsets.settle(offset));
        offsets
    }

    #[test]
    fn a_gap_in_the_middle_is_passed_over() {
        let mut offsets = after(&[0, 1, 2, 5, 6], &[0, 1, 2, 6]);
        assert_eq!(offsets.commit_point(), 5);
        offsets.settle(5);
        assert_eq!(offsets.commit_point(), 7);
    }

    #[test]
    fn a_gap_at_the_start_commits_no_unsettled_record() {
        let mut offsets = after(&[5, 6], &[6]);
        assert_eq!(offsets.commit_point(), 5);
        offsets.settle(5);
        assert_eq!(offsets.commit_point(), 7);
    }

    #[test]
    fn a_pending_offset_holds_the_commit_and_a_missing_one_does_not() {
        assert_eq!(after(&[0, 1, 2], &[0, 2]).commit_point(), 1);
        assert_eq!(after(&[0, 2], &[0, 2]).commit_point(), 3);
    }

    #[test]
    fn one_stuck_record_costs_bounded_memory() {
        let mut offsets = after(&[0], &[]);
        for offset in 1..100_000 {
            offsets.emit(offset);
            offsets.settle(offset);
            assert!(offsets.window.len() < 2 * SWEEP_FROM);
        }
        assert_eq!(offsets.commit_point(), 0);
        offsets.settle(0);
        assert_eq!(offsets.commit_point(), 100_000);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), ..Default::default() })]

        #[test]
        fn the_commit_point_is_the_lowest_unsettled_offset_and_never_falls(
            steps in prop::collection::vec((0..5_u8, 0..3_i64, any::<usize>()), 0..200),
        ) {
            let (mut offsets, mut unsettled, mut next) = (after(&[], &[]), BTreeSet::new(), 0);
            for (action, gap, pick) in steps {
                let before = offsets.commit_point();
                if action < 2 {
                    offsets.emit(next + gap);
                    unsettled.insert(next + gap);
                    next += gap + 1;
                } else if action == 2 {
                    next += gap;
                    offsets.pass_to(next);
                } else if let Some(&offset) = unsettled.iter().nth(pick % unsettled.len().max(1)) {
                    unsettled.remove(&offset);
                    offsets.settle(offset);
                }
                prop_assert_eq!(offsets.commit_point(), *unsettled.first().unwrap_or(&next));
                prop_assert_eq!(offsets.is_settled(), unsettled.is_empty());
                prop_assert!(offsets.commit_point() >= before);
            }
        }
    }
}
