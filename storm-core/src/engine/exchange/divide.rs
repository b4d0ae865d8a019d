//! Divides the lineage of scattered tuples among their channels.

use storm_acker::{Root, Shares};

use super::channel::Channel;
use super::choices::{Choices, NOWHERE};
use crate::engine::lineage::acks::AckBatch;
use crate::engine::lineage::span::{Kind, Lineage, Roots};

/// With fewer channels than this, a bit can stand for each, and the last for [`NOWHERE`].
const BITS: usize = u64::BITS as usize;

pub struct Divider<'a> {
    pub channels: &'a mut [Channel],
    /// Room for a number for each channel. It is all zeros between uses.
    pub counts: &'a mut [usize],
    pub shares: &'a mut Shares,
    /// Takes the shares of tuples that go nowhere.
    pub acks: &'a mut AckBatch,
}

impl Divider<'_> {
    /// Covers the tuples that each channel was given.
    pub fn divide(&mut self, lineage: &Lineage, choices: &Choices) {
        let (mut firsts, mut extras, mut done) = (&choices.firsts[..], &choices.extras[..], 0);
        let counts = &mut [0; BITS];
        for (span, roots) in lineage.iter() {
            let (positions, share) =
                (firsts.split_off(..span.len).expect("chosen for"), span.share);
            match (&span.kind, extras) {
                (Kind::Series, []) => self.series(roots, share, positions),
                (&Kind::Family(Roots::One(root)), []) if self.channels.len() < BITS => {
                    self.family(root, share, positions, counts);
                }
                (Kind::Series, _) => {
                    for (tuple, (&root, &first)) in (done..).zip(roots.iter().zip(positions)) {
                        let others = take_before(tuple + 1, &mut extras);
                        self.one_by_one(&Roots::One(root), share, others.chain([first]));
                    }
                }
                (Kind::Family(roots), _) => {
                    let others = take_before(done + span.len, &mut extras);
                    self.one_by_one(roots, share, others.chain(positions.iter().copied()));
                }
            }
            done += span.len;
        }
    }

    /// Each tuple takes its root and the whole share with it.
    #[inline(always)]
    fn series(&mut self, roots: &[Root], share: u64, positions: &[usize]) {
        if roots.len() > 2 * self.channels.len() {
            return self.long_series(roots, share, positions);
        }
        for (&root, &position) in roots.iter().zip(positions) {
            match self.channels.get_mut(position) {
                Some(channel) => channel.lineage.cover_one(root, share),
                None => self.acks.ack_one(root, share),
            }
        }
    }

    /// The same, but each channel's span is extended only once.
    #[inline(never)]
    fn long_series(&mut self, roots: &[Root], share: u64, positions: &[usize]) {
        for (channel, before) in self.channels.iter().zip(&mut *self.counts) {
            *before = channel.lineage.series.len();
        }
        let channels = &mut *self.channels;
        for (&root, &position) in roots.iter().zip(positions) {
            match channels.get_mut(position) {
                Some(channel) => channel.lineage.series.push(root),
                None => self.acks.ack_one(root, share),
            }
        }
        for (Channel { lineage, .. }, before) in channels.iter_mut().zip(&mut *self.counts) {
            if let added @ 1.. = lineage.series.len() - std::mem::take(before) {
                lineage.extend_series(share, added);
            }
        }
    }

    /// Each channel that has some of the tuples takes a random part of the share.
    #[inline(always)]
    fn family(
        &mut self,
        root: Root,
        mut share: u64,
        positions: &[usize],
        counts: &mut [usize; BITS],
    ) {
        // Looking at every channel instead would take branches as unpredictable as the keys.
        let mut touched = 0_u64;
        for position in positions {
            counts[position % BITS] += 1;
            touched |= 1 << (position % BITS);
        }
        while touched != 0 {
            let position = touched.trailing_zeros() as usize;
            touched &= touched - 1;
            let (count, drawn) = (std::mem::take(&mut counts[position]), self.shares.draw());
            let part = if touched == 0 { share } else { drawn };
            share ^= part;
            match self.channels.get_mut(position) {
                Some(channel) => channel.lineage.cover(&Roots::One(root), part, count),
                None => self.acks.ack_one(root, part),
            }
        }
    }

    /// Each copy of each tuple takes a random part of the share.
    #[inline(never)]
    fn one_by_one(
        &mut self,
        roots: &Roots,
        mut share: u64,
        positions: impl Iterator<Item = usize>,
    ) {
        let mut last = NOWHERE;
        for position in positions {
            if let Some(channel) = self.channels.get_mut(position) {
                let part = self.shares.draw();
                channel.lineage.cover(roots, part, 1);
                (share, last) = (share ^ part, position);
            }
        }
        match self.channels.get_mut(last).and_then(|channel| channel.lineage.spans.last_mut()) {
            Some(span) => span.share ^= share,
            None => self.acks.ack(roots, share),
        }
    }
}

/// The further positions of the tuples before the one at `end`.
fn take_before<'a>(
    end: usize,
    extras: &mut &'a [(usize, usize)],
) -> impl Iterator<Item = usize> + use<'a> {
    let count = extras.iter().take_while(|&&(tuple, _)| tuple < end).count();
    extras.split_off(..count).into_iter().flatten().map(|&(_, position)| position)
}
