use storm_core::Timestamp;
use storm_macros::tuple;

/// The result of one key's window.
///
/// Its own event time is the window's last millisecond, so another window can follow.
#[tuple]
#[derive(PartialEq, Eq)]
pub struct Windowed<K, V> {
    /// The key of the edge into the window: a tuple for several fields, or `()` for `global`.
    pub key: K,
    /// The window's first millisecond.
    pub start: Timestamp,
    /// The millisecond after its last.
    #[time(exclusive)]
    pub end: Timestamp,
    /// What was made of its tuples.
    pub value: V,
}

/// The value of a window that may give several results. Each covers all of its tuples so far.
#[tuple]
#[derive(Copy, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Firing<V> {
    /// The window is still open.
    Early(V),
    /// It has just closed.
    OnTime(V),
    /// It has closed, and has taken a tuple since.
    Late(V),
}

impl<V> Firing<V> {
    /// The value, whenever it came.
    pub fn into_inner(self) -> V {
        let (Self::Early(value) | Self::OnTime(value) | Self::Late(value)) = self;
        value
    }
}
