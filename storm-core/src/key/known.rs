//! Times, addresses and UUIDs as keys. Each is hashed as the numbers that stand for it.

use super::{Key, KeyHasher};
use crate::codec::known::{Known, for_each_known};

macro_rules! known {
    ($($type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Key for $type {
            type Kind = Self;

            #[inline]
            fn write_key(&self, hasher: &mut KeyHasher) {
                self.to_numbers().write_key(hasher);
            }
        }
    )*};
}

for_each_known!(known);

/// One instant is equal to itself in every time zone.
#[cfg(feature = "chrono")]
#[diagnostic::do_not_recommend]
impl<Zone: chrono::TimeZone> Key for chrono::DateTime<Zone> {
    type Kind = chrono::DateTime<chrono::Utc>;

    fn write_key(&self, hasher: &mut KeyHasher) {
        self.to_utc().to_numbers().write_key(hasher);
    }
}

#[cfg(feature = "jiff")]
#[diagnostic::do_not_recommend]
impl Key for jiff::ZonedDateTime {
    type Kind = jiff::Timestamp;

    fn write_key(&self, hasher: &mut KeyHasher) {
        self.timestamp().write_key(hasher);
    }
}
