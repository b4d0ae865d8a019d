use storm_macros::tuple;

/// From `start` up to `end`, in milliseconds or, for count windows, in tuples.
#[tuple]
#[derive(Copy, PartialEq, Eq)]
pub struct Span {
    pub start: i64,
    pub end: i64,
}

impl Span {
    #[inline]
    pub fn contains(self, time: i64) -> bool {
        self.start <= time && time < self.end
    }

    /// The least span that has both.
    #[inline]
    pub fn join(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}
