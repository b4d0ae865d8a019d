//! Scatters the runs of several consecutive trees as one run per lane.
//!
//! A bolt that splits each input by key would otherwise make a run, and its sink an ack, for every
//! tree and lane. Those take more memory than small tuples do.

use super::divide::Ledgering;
use super::lane::Lane;
use super::runs::{Roots, Run, occupied};

/// The most trees in a bundle, and the most lanes: each has a byte of one register.
pub const WIDTH: usize = size_of::<u64>();
/// Fewer trees are cheaper one by one.
const FEWEST_TREES: usize = 3;
/// A one in each lane's byte. `NOWHERE` falls on the zeros that follow.
const ONE_IN: [u64; 2 * WIDTH] = {
    let (mut ones, mut lane) = ([0; 2 * WIDTH], 0);
    while lane < WIDTH {
        ones[lane] = 1 << (lane * u8::BITS as usize);
        lane += 1;
    }
    ones
};

/// Takes the leading runs, if they are short, of consecutive trees, and have one share. A tree that
/// was paid parts of another's share could seem complete too soon.
#[inline(always)]
pub fn take_from<'a>(runs: &mut &'a [Run]) -> Option<&'a [Run]> {
    let &Run { roots: Roots::One(first), share, .. } = runs.first()? else { return None };
    let fits = |&(at, run): &(usize, &Run)| {
        let is_next = matches!(run.roots, Roots::One(root) if root == first.plus(at));
        let is_short = run.len() <= if run.is_series { 1 } else { u8::MAX.into() };
        is_next && is_short && run.share == share
    };
    let trees = runs.iter().take(WIDTH).enumerate().take_while(fits).count();
    if trees < FEWEST_TREES { None } else { runs.split_off(..trees) }
}

/// Each lane gets one share, which it pays to those trees that have a tuple in it. What that leaves
/// a tree owing is paid here, so that no tree waits for a task that has none of its tuples.
pub fn scatter(runs: &[Run], firsts: &mut &[usize], lanes: &mut [Lane], books: &mut Ledgering<'_>) {
    // These XOR to each tree's share, so one that reaches every lane leaves nothing to pay.
    let mut shares = [0; WIDTH];
    shares[0] = runs[0].share;
    for lane in 1..lanes.len() {
        shares[lane] = books.shares.draw();
        shares[0] ^= shares[lane];
    }

    let paid = [subset_sums(&shares[..4]), subset_sums(&shares[4..])];

    let mut counts = [[0; WIDTH]; WIDTH];
    for (run, counts) in runs.iter().zip(&mut counts) {
        let chosen = firsts.split_off(..run.len()).expect("chosen for");
        let sum: u64 = chosen.iter().map(|lane| ONE_IN[lane % ONE_IN.len()]).sum();
        *counts = sum.to_le_bytes();
        let reached = usize::from(occupied(sum));
        if let left @ 1.. = run.share ^ paid[0][reached % 16] ^ paid[1][reached / 16] {
            books.outbox.ack(&run.roots, left);
        }
    }
    for ((position, lane), share) in lanes.iter_mut().enumerate().zip(shares) {
        let sizes = u64::from_le_bytes(counts.each_ref().map(|counts| counts[position]));
        if sizes != 0 {
            lane.runs.cover_bundle(&runs[0].roots, share, sizes);
        }
    }
}

/// For each subset of four shares, as bits, their XOR.
#[inline(always)]
fn subset_sums(shares: &[u64]) -> [u64; 16] {
    let mut sums = [0; 16];
    for subset in 1..16_usize {
        sums[subset] = sums[subset & (subset - 1)] ^ shares[subset.trailing_zeros() as usize];
    }
    sums
}
