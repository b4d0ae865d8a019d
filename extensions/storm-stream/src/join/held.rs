//! The tuples that one side of an interval join holds for a key, in order of time.
//!
//! The side has one timer, for when its earliest tuple can go.

use storm_core::{MapState, StateKey, Timestamp, Tuple};

use super::offset::Reach;

/// A time, and a serial number among the tuples of that time.
pub type Place = (Timestamp, u64);

/// Only constructors ask for `Timed`, so that a tuple with no time is one compile error.
#[inline(always)]
pub fn time_of<T: Tuple>(tuple: &T) -> Timestamp {
    T::time_of(tuple).expect("the bolt was made for timed tuples")
}

pub struct Held<'a, K, T: Tuple> {
    /// Each with whether it has had a partner.
    pub tuples: &'a mut MapState<K, Place, (T, bool)>,
    pub reach: Reach,
    /// Whether a tuple with no partner gives a result.
    pub is_outer: bool,
}

impl<K: StateKey, T: Tuple> Held<'_, K, T> {
    /// Pairs a new tuple with those that the other side holds, and holds it for those to come.
    #[inline(always)]
    pub fn meet<U: Tuple>(
        &mut self,
        tuple: T,
        other: &mut Held<'_, K, U>,
        mut pair: impl FnMut(&K, &T, &U, Timestamp),
    ) {
        let time = time_of(&tuple);
        let partners = (self.reach.first(time), 0)..=(self.reach.last(time), u64::MAX);
        let (mut is_matched, mut newly_matched) = (false, Vec::new());
        for (&place, (partner, had_partner)) in other.tuples.range(partners) {
            pair(other.tuples.key(), &tuple, partner, time.max(place.0));
            is_matched = true;
            if other.is_outer && !had_partner {
                newly_matched.push(place);
            }
        }
        for place in newly_matched {
            other.tuples.get_mut(&place).expect("it is held").1 = true;
        }
        self.hold(time, tuple, is_matched);
    }

    #[inline(always)]
    fn hold(&mut self, time: Timestamp, tuple: T, is_matched: bool) {
        let serial = match self.tuples.range(..=(time, u64::MAX)).next_back() {
            Some((&(earlier, serial), _)) if earlier == time => serial + 1,
            Some(_) => 0,
            None => {
                self.wait_for(time);
                0
            }
        };
        self.tuples.insert((time, serial), (tuple, is_matched));
    }

    /// Lets go of the tuples that can get no more partners, and shows those that had none.
    pub fn release(&mut self, watermark: Timestamp, mut unmatched: impl FnMut(&K, &T, Timestamp)) {
        let is_over = |time| self.reach.last(time) <= watermark;
        let (mut count, mut latest) = (0, None);
        for (&(time, _), (tuple, is_matched)) in self.tuples.iter().take_while(|it| is_over(it.0.0))
        {
            (count, latest) = (count + 1, Some(time));
            if self.is_outer && !is_matched {
                unmatched(self.tuples.key(), tuple, time);
            }
        }
        let Some(latest) = latest else { return };
        let next = self.tuples.range((latest, u64::MAX)..).next().map(|(place, _)| place.0);
        if let Some(next) = next {
            let places = Vec::from_iter(self.tuples.iter().take(count).map(|(&place, _)| place));
            places.iter().for_each(|place| _ = self.tuples.remove(place));
            return self.wait_for(next);
        }
        self.tuples.clear();
        self.tuples.cancel_timers();
        if watermark == Timestamp::MAX {
            // A later run carries on from the last timer, so it takes the partners of these as late.
            self.wait_for(latest);
        }
    }

    fn wait_for(&mut self, earliest: Timestamp) {
        self.tuples.cancel_timers();
        self.tuples.wake_at(self.reach.last(earliest));
    }
}
