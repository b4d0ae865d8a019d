//! Moves staged tuples into lanes, and splits their runs' shares to match.

use std::vec::IntoIter;

use super::lane::Lane;
use super::pile::{Pile, Roots};
use super::{Outbox, Shares};
use crate::Tuple;
use crate::grouping::Chosen;

const NOWHERE: usize = usize::MAX;

/// What dividing needs besides tuples.
pub struct Ledgering<'a> {
    pub shares: &'a mut Shares,
    pub outbox: &'a mut Outbox,
}

/// The lanes chosen for a pile's tuples.
///
/// Choosing and moving are separate passes. In one, each store would wait for its key's hash.
#[derive(Default)]
pub struct Choices {
    /// One lane per tuple, or [`NOWHERE`].
    firsts: Vec<usize>,
    /// Further lanes, each after the index of its tuple.
    extras: Vec<(usize, usize)>,
    /// Only the buffer of `Chosen`, kept so that it is allocated once.
    spare: Vec<usize>,
}

impl Choices {
    #[inline]
    pub fn fill<I>(&mut self, items: &[I], mut choose: impl FnMut(&I, &mut Chosen)) {
        let mut chosen = Chosen { first: None, others: std::mem::take(&mut self.spare) };
        self.firsts.resize(items.len(), NOWHERE);
        self.extras.clear();
        for (index, (item, first)) in items.iter().zip(&mut self.firsts).enumerate() {
            chosen.first = None;
            choose(item, &mut chosen);
            *first = chosen.first.unwrap_or(NOWHERE);
            while let Some(other) = chosen.others.pop() {
                self.extras.push((index, other));
            }
        }
        self.spare = chosen.others;
    }
}

/// Sends each tuple to the lanes chosen for it.
pub fn scatter<T: Tuple>(
    staged: &mut Pile<T>,
    choices: &Choices,
    lanes: &mut [Lane<T>],
    mut ledgering: Ledgering<'_>,
) {
    for lane in lanes.iter_mut().filter(|lane| lane.pile.tuples.capacity() == 0) {
        lane.pile.reserve(lane.end.last_size);
    }
    let reserved = Vec::with_capacity(staged.tuples.len().next_power_of_two());
    let mut tuples = std::mem::replace(&mut staged.tuples, reserved).into_iter();
    let (mut start, mut extras) = (0, &choices.extras[..]);
    for run in &staged.runs {
        run.for_each_plain(|roots, share, len| {
            let firsts = &choices.firsts[start..start + len];
            let own_extras = extras.iter().take_while(|&&(of, _)| of < start + len).count();
            let own_extras = extras.split_off(..own_extras).expect("counted");
            let touched = if own_extras.is_empty() {
                move_each(&mut tuples, firsts, lanes)
            } else {
                copy_each(&mut tuples, (start..).zip(firsts), own_extras, lanes)
            };
            start += len;
            split_share(roots, share, touched, lanes, &mut ledgering);
        });
    }
}

/// Bit `n` says that a lane whose position is `n` modulo 64 may have been given a tuple. Looking at
/// every lane instead would take branches as unpredictable as the keys.
type Touched = u64;

#[inline(always)]
fn put<T>(lanes: &mut [Lane<T>], position: usize, tuple: T) -> Touched {
    match lanes.get_mut(position) {
        Some(lane) => lane.pile.tuples.push(tuple),
        None if position == NOWHERE => {}
        None => no_such_target(position, lanes.len()),
    }
    1 << (position % Touched::BITS as usize)
}

#[inline(always)]
fn move_each<T>(tuples: &mut IntoIter<T>, positions: &[usize], lanes: &mut [Lane<T>]) -> Touched {
    let (mut at, mut touched) = (0, 0);
    // `try_for_each` moves each tuple whole, where `next` would take it apart to make an `Option`.
    tuples.try_for_each(|tuple| {
        touched |= put(lanes, positions[at], tuple);
        at += 1;
        (at < positions.len()).then_some(())
    });
    touched
}

fn copy_each<'a, T: Clone>(
    tuples: &mut IntoIter<T>,
    firsts: impl Iterator<Item = (usize, &'a usize)>,
    mut extras: &[(usize, usize)],
    lanes: &mut [Lane<T>],
) -> Touched {
    let mut touched = 0;
    for ((index, &first), tuple) in firsts.zip(tuples) {
        while let [(of, position), rest @ ..] = extras
            && *of == index
        {
            touched |= put(lanes, *position, tuple.clone());
            extras = rest;
        }
        touched |= put(lanes, first, tuple);
    }
    touched
}

/// Divides a run's share among the lanes that have just been given its tuples.
#[inline(always)]
fn split_share<T>(
    roots: &Roots,
    mut share: u64,
    mut touched: Touched,
    lanes: &mut [Lane<T>],
    ledgering: &mut Ledgering<'_>,
) {
    let mut last = NOWHERE;
    while touched != 0 {
        let mut position = touched.trailing_zeros() as usize;
        touched &= touched - 1;
        while let Some(Lane { pile, .. }) = lanes.get_mut(position) {
            if pile.unsealed() > 0 {
                let part = ledgering.shares.draw();
                pile.cover(roots, part, pile.unsealed());
                (share, last) = (share ^ part, position);
            }
            position += Touched::BITS as usize;
        }
    }
    match lanes.get_mut(last).and_then(|lane| lane.pile.runs.last_mut()) {
        Some(run) => run.share ^= share,
        None => ledgering.outbox.ack(roots, share),
    }
}

/// Gives each lane its count of neighbouring tuples.
pub fn deal<T>(staged: &mut Pile<T>, counts: &[usize], lanes: &mut [Lane<T>], shares: &mut Shares) {
    let (total, dealt) = (staged.tuples.len(), counts.iter().sum::<usize>());
    assert!(dealt == total, "the grouping dealt {dealt} of {total} tuples");
    let size = staged.size();
    for (lane, &count) in lanes.iter_mut().zip(counts).rev().filter(|&(_, &count)| count > 0) {
        lane.pile.append(staged.split_off(count, shares));
    }
    staged.reserve(size);
}

#[cold]
fn no_such_target(position: usize, targets: usize) -> ! {
    panic!(
        "the grouping chose position {position} of {targets} targets; `Chosen::add` takes a \
         position in `Subscription::targets`, not a task id"
    )
}
