//! The numbers that stand for times, addresses and UUIDs, both in bytes and in keys' hashes.
//!
//! These are fixed: see [`Type::Known`](super::schema::Type::Known).

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::Timestamp;

pub trait Known: Sized {
    /// What a schema calls it. Types of one name have the same numbers.
    const NAME: &'static str;
    /// Present if it names a moment.
    const MOMENT: Option<fn(&Self) -> Timestamp> = None;
    type Numbers;

    fn to_numbers(&self) -> Self::Numbers;

    /// `None` if they are out of range.
    fn from_numbers(numbers: Self::Numbers) -> Option<Self>;
}

macro_rules! known {
    ($($type:ty as $name:literal: $numbers:ty,
        |$value:ident| $to:expr, |$parts:pat_param| $from:expr $(, $moment:expr)?;)*) => {$(
        impl Known for $type {
            const NAME: &'static str = $name;
            $(const MOMENT: Option<fn(&Self) -> crate::Timestamp> = Some($moment);)?
            type Numbers = $numbers;

            #[inline]
            fn to_numbers(&self) -> $numbers {
                let $value = self;
                $to
            }

            #[inline]
            fn from_numbers($parts: $numbers) -> Option<Self> {
                $from
            }
        }
    )*};
}

/// Calls a macro with the known types, except chrono's zoned times, which equal others of any zone.
macro_rules! for_each_known {
    ($apply:ident) => {
        $apply!(std::time::Duration, std::time::SystemTime, std::net::SocketAddr);
        $apply!(crate::Timestamp, std::net::IpAddr, std::net::Ipv4Addr, std::net::Ipv6Addr);
        #[cfg(feature = "uuid")]
        $apply!(uuid::Uuid);
        #[cfg(feature = "chrono")]
        $apply!(chrono::NaiveDate, chrono::NaiveTime, chrono::NaiveDateTime, chrono::TimeDelta);
        #[cfg(feature = "jiff")]
        $apply!(jiff::civil::Date, jiff::civil::Time, jiff::civil::DateTime);
        #[cfg(feature = "jiff")]
        $apply!(jiff::Timestamp, jiff::SignedDuration);
    };
}

pub(crate) use for_each_known;

const BILLION: u32 = 1_000_000_000;

/// Whole seconds, rounded down, and the nanoseconds after them.
fn split(nanos: i128) -> (i64, u32) {
    (nanos.div_euclid(BILLION.into()) as i64, nanos.rem_euclid(BILLION.into()) as u32)
}

fn join(seconds: i64, nanos: u32) -> Option<i128> {
    (nanos < BILLION).then(|| i128::from(seconds) * i128::from(BILLION) + i128::from(nanos))
}

known! {
    Duration as "Duration": (u64, u32),
        |time| (time.as_secs(), time.subsec_nanos()),
        |(seconds, nanos)| (nanos < BILLION).then(|| Self::new(seconds, nanos));
    SystemTime as "Timestamp": (i64, u32),
        |time| split(match time.duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i128,
            Err(before) => -(before.duration().as_nanos() as i128),
        }),
        |(seconds, nanos)| {
            let distance = Duration::from_nanos_u128(join(seconds, nanos)?.unsigned_abs());
            if seconds < 0 { UNIX_EPOCH.checked_sub(distance) } else { UNIX_EPOCH.checked_add(distance) }
        },
        |&time| time.into();
    Timestamp as "Timestamp": (i64, u32),
        |time| (time.millis().div_euclid(1_000), time.millis().rem_euclid(1_000) as u32 * 1_000_000),
        |(seconds, nanos)| {
            let millis = join(seconds, nanos)?.div_euclid(1_000_000);
            millis.try_into().ok().map(Self::from_millis)
        },
        |&time| time;
    Ipv4Addr as "Ipv4Addr": [u8; 4], |ip| ip.octets(), |bytes| Some(bytes.into());
    Ipv6Addr as "Ipv6Addr": [u8; 16], |ip| ip.octets(), |bytes| Some(bytes.into());
    IpAddr as "IpAddr": (bool, u128),
        |ip| match ip {
            Self::V4(ip) => (false, ip.to_bits().into()),
            Self::V6(ip) => (true, ip.to_bits()),
        },
        |(is_v6, bits)| Some(match is_v6 {
            false => Ipv4Addr::from_bits(bits.try_into().ok()?).into(),
            true => Ipv6Addr::from_bits(bits).into(),
        });
    SocketAddr as "SocketAddr": (IpAddr, u16, u32, u32),
        |socket| match socket {
            Self::V4(v4) => (socket.ip(), v4.port(), 0, 0),
            Self::V6(v6) => (socket.ip(), v6.port(), v6.flowinfo(), v6.scope_id()),
        },
        |(ip, port, flow, scope)| Some(match ip {
            IpAddr::V4(_) => Self::new(ip, port),
            IpAddr::V6(ip) => SocketAddrV6::new(ip, port, flow, scope).into(),
        });
}

#[cfg(feature = "uuid")]
known! {
    uuid::Uuid as "Uuid": [u8; 16], |id| id.into_bytes(), |bytes| Some(Self::from_bytes(bytes));
}

#[cfg(feature = "chrono")]
mod of_chrono {
    use chrono::{
        DateTime, Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Timelike,
        Utc,
    };

    use super::{Known, Timestamp};

    // A leap second is one whose nanoseconds are a billion or more.
    known! {
        NaiveDate as "Date": (i32, u8, u8),
            |date| (date.year(), date.month() as u8, date.day() as u8),
            |(year, month, day)| Self::from_ymd_opt(year, month.into(), day.into());
        NaiveTime as "Time": (u8, u8, u8, u32),
            |time| (time.hour() as u8, time.minute() as u8, time.second() as u8, time.nanosecond()),
            |(hour, minute, second, nanos)| {
                Self::from_hms_opt(hour.into(), minute.into(), second.into())?.with_nanosecond(nanos)
            };
        NaiveDateTime as "DateTime": (NaiveDate, NaiveTime),
            |at| (at.date(), at.time()),
            |(date, time)| Some(Self::new(date, time));
        DateTime<Utc> as "Timestamp": (i64, u32),
            |at| (at.timestamp(), at.timestamp_subsec_nanos()),
            |(seconds, nanos)| Self::from_timestamp(seconds, 0)?.with_nanosecond(nanos),
            |at| Timestamp::from_millis(at.timestamp_millis());
        DateTime<FixedOffset> as "OffsetTimestamp": (DateTime<Utc>, i32),
            |at| (at.to_utc(), at.offset().local_minus_utc()),
            |(at, east)| Some(at.with_timezone(&FixedOffset::east_opt(east)?)),
            |at| Timestamp::from_millis(at.timestamp_millis());
        TimeDelta as "SignedDuration": (i64, i32),
            |time| (time.num_seconds(), time.subsec_nanos()),
            |(seconds, nanos)| Self::try_seconds(seconds)?.checked_add(&Self::nanoseconds(nanos.into()));
    }
}

#[cfg(feature = "jiff")]
mod of_jiff {
    use jiff::civil::{Date, DateTime, Time};
    use jiff::{SignedDuration, Timestamp};

    use super::{BILLION, Known, join, split};

    known! {
        Date as "Date": (i32, u8, u8),
            |date| (date.year().into(), date.month() as u8, date.day() as u8),
            |(year, month, day)| Self::new(year.try_into().ok()?, month as i8, day as i8).ok();
        Time as "Time": (u8, u8, u8, u32),
            |time| {
                let nanos = time.subsec_nanosecond() as u32;
                (time.hour() as u8, time.minute() as u8, time.second() as u8, nanos)
            },
            |(hour, minute, second, nanos)| {
                Self::new(hour as i8, minute as i8, second as i8, nanos as i32).ok()
            };
        DateTime as "DateTime": (Date, Time),
            |at| (at.date(), at.time()),
            |(date, time)| Some(Self::from_parts(date, time));
        Timestamp as "Timestamp": (i64, u32),
            |at| split(at.as_nanosecond()),
            |(seconds, nanos)| Self::from_nanosecond(join(seconds, nanos)?).ok(),
            |at| crate::Timestamp::from_nanos(at.as_nanosecond());
        SignedDuration as "SignedDuration": (i64, i32),
            |time| (time.as_secs(), time.subsec_nanos()),
            |(seconds, nanos)| (nanos.unsigned_abs() < BILLION).then(|| Self::new(seconds, nanos));
    }
}
