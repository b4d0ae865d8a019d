//! The times of one key's timers, in order. They are saved as a list is.
//!
//! Most keys have one, which then needs no allocation, and no second miss of the cache.

use super::coder::Coder;
use super::content::Content;
use super::list::{List, ListChange, Lists};
use crate::Timestamp;
use crate::codec::decoder::Decoder;
use crate::codec::encoder::Encoder;
use crate::codec::{Error, Schema};

pub enum Times {
    One(Timestamp),
    Many(Box<List<Timestamp>>),
}

impl Default for Times {
    fn default() -> Self {
        Self::Many(Box::default())
    }
}

impl Times {
    #[inline]
    pub fn first(&self) -> Timestamp {
        match self {
            Self::One(time) => *time,
            Self::Many(list) => list.items[0],
        }
    }

    pub fn last(&self) -> Timestamp {
        match self {
            Self::One(time) => *time,
            Self::Many(list) => list.items[list.items.len() - 1],
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::One(_) => 1,
            Self::Many(list) => list.items.len(),
        }
    }

    /// Where the time is, or would be.
    #[inline]
    pub fn search(&self, time: Timestamp) -> Result<usize, usize> {
        match self {
            Self::One(only) => std::slice::from_ref(only).binary_search(&time),
            Self::Many(list) => list.items.binary_search(&time),
        }
    }

    pub fn list(&mut self) -> &mut List<Timestamp> {
        if let Self::One(time) = *self {
            *self = Self::default();
            self.list().items.push_back(time);
        }
        let Self::Many(list) = self else { unreachable!() };
        list
    }
}

pub struct Timers(Lists<Timestamp>);

impl Default for Timers {
    fn default() -> Self {
        Self(Lists(Coder::of_tuple()))
    }
}

impl Content for Timers {
    type Data = Times;
    type Change = ListChange<Timestamp>;
    const IS_INCREMENTAL: bool = true;

    fn schemas(&self) -> Vec<Schema> {
        self.0.schemas()
    }

    fn write(&self, times: &mut Times, whole: bool, out: &mut Encoder<'_>) -> Result<(), Error> {
        match times {
            Times::One(time) => self.0.write_record(None, std::iter::once(&*time), out),
            Times::Many(list) => self.0.write(list, whole, out),
        }
    }

    fn show(&self, _: &Times, _: &mut Encoder<'_>) -> Result<(), Error> {
        unreachable!("timers are no parameter's data")
    }

    fn read(
        &self,
        input: &mut Decoder<'_>,
        former: Option<&mut Times>,
    ) -> Result<Option<Times>, Error> {
        let mut new = None;
        let times = former.unwrap_or_else(|| new.insert(Times::default()));
        self.0.read(input, Some(times.list()))?;
        if times.len() == 1 {
            *times = Times::One(times.first());
        }
        Ok(new)
    }

    #[inline]
    fn copy(&self, times: &Times) -> Times {
        match times {
            Times::One(time) => Times::One(*time),
            Times::Many(list) => Times::Many(Box::new(self.0.copy(list))),
        }
    }

    #[inline(always)]
    fn prefetch(times: &Times) {
        if let Times::Many(list) = times {
            Lists::prefetch(list);
        }
    }

    fn undo(times: &mut Times, change: ListChange<Timestamp>) {
        Lists::undo(times.list(), change);
    }
}
