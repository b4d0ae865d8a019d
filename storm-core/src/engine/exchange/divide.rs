//! Divides the lineage of scattered tuples among their channels.

use storm_acker::{Root, Shares};

use super::channel::Channel;
use super::choices::{Choices, NOWHERE};
use crate::engine::lineage::acks::AckBatch;
use crate::engine::lineage::span::{Kind, Lineage, Roots};

/// Bit `n` says that a channel whose position is `n` modulo 64 may have been given a tuple. Looking
/// at every channel instead would take branches as unpredictable as the keys.
type Touched = u64;

pub struct Divider<'a> {
    pub channels: &'a mut [Channel],
    /// Room to count tuples by channel. It is all zeros between uses.
    pub counts: &'a mut [usize],
    pub shares: &'a mut Shares,
    /// Takes the shares of tuples that go nowhere.
    pub acks: &'a mut AckBatch,
}

/// The choices for the tuples that have yet to be covered.
struct Rest<'a> {
    covered: usize,
    firsts: &'a [usize],
    extras: &'a [(usize, usize)],
}

impl Divider<'_> {
    /// Covers the tuples that each channel was given.
    pub fn divide(&mut self, lineage: &Lineage, choices: &Choices) {
        let rest = &mut Rest { covered: 0, firsts: &choices.firsts, extras: &choices.extras };
        for (span, roots) in lineage.iter() {
            match &span.kind {
                Kind::Series if rest.extras.is_empty() => self.series(roots, span.share, rest),
                Kind::Series => {
                    roots.iter().for_each(|&it| self.family(&Roots::One(it), span.share, 1, rest));
                }
                Kind::Family(roots) => self.family(roots, span.share, span.len, rest),
            }
        }
    }

    /// Each tuple takes its root and the whole share with it.
    #[inline(always)]
    fn series(&mut self, roots: &[Root], share: u64, rest: &mut Rest<'_>) {
        let positions = rest.firsts.split_off(..roots.len()).expect("chosen for");
        for (&root, &position) in roots.iter().zip(positions) {
            match self.channels.get_mut(position) {
                Some(channel) => channel.lineage.cover_one(root, share),
                None => self.acks.ack_one(root, share),
            }
        }
    }

    /// Each channel that has some of the tuples takes a random part of the share.
    #[inline(always)]
    fn family(&mut self, roots: &Roots, mut share: u64, len: usize, rest: &mut Rest<'_>) {
        let (mut touched, mut last) = (self.count(len, rest), NOWHERE);
        while touched != 0 {
            let mut position = touched.trailing_zeros() as usize;
            touched &= touched - 1;
            while let Some((channel, count)) =
                self.channels.get_mut(position).zip(self.counts.get_mut(position))
            {
                if *count > 0 {
                    let part = self.shares.draw();
                    channel.lineage.cover(roots, part, std::mem::take(count));
                    (share, last) = (share ^ part, position);
                }
                position += Touched::BITS as usize;
            }
        }
        match self.channels.get_mut(last).and_then(|channel| channel.lineage.spans.last_mut()) {
            Some(span) => span.share ^= share,
            None => self.acks.ack(roots, share),
        }
    }

    /// Counts the next `len` tuples by channel.
    #[inline(always)]
    fn count(&mut self, len: usize, rest: &mut Rest<'_>) -> Touched {
        let mut touched = 0;
        let mut count = |position: usize| {
            self.counts.get_mut(position).into_iter().for_each(|count| *count += 1);
            touched |= 1 << (position % Touched::BITS as usize);
        };
        rest.firsts.split_off(..len).expect("chosen for").iter().copied().for_each(&mut count);
        rest.covered += len;
        while let [(of, position), later @ ..] = rest.extras
            && *of < rest.covered
        {
            count(*position);
            rest.extras = later;
        }
        touched
    }
}
