//! Times, addresses and UUIDs as keys. Each is hashed as the numbers that stand for it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::{Duration, SystemTime};

use super::{Key, KeyHasher};
use crate::codec::known::Known;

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

known!(Duration, SystemTime, IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr);

#[cfg(feature = "uuid")]
known!(uuid::Uuid);

#[cfg(feature = "chrono")]
known!(chrono::NaiveDate, chrono::NaiveTime, chrono::NaiveDateTime, chrono::TimeDelta);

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
known!(
    jiff::civil::Date,
    jiff::civil::Time,
    jiff::civil::DateTime,
    jiff::Timestamp,
    jiff::SignedDuration
);

#[cfg(feature = "jiff")]
#[diagnostic::do_not_recommend]
impl Key for jiff::ZonedDateTime {
    type Kind = jiff::Timestamp;

    fn write_key(&self, hasher: &mut KeyHasher) {
        self.timestamp().write_key(hasher);
    }
}
