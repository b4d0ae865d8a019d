//! Times, addresses and UUIDs as tuples. Each is encoded as the numbers that stand for it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::{Duration, SystemTime};

use super::declaration::Tuple;
use crate::codec::Error;
use crate::codec::decoder::Decoder;
use crate::codec::decoder::out_of_range;
use crate::codec::encoder::Encoder;
use crate::codec::known::Known;
use crate::codec::schema::{Definitions, Type};

macro_rules! known {
    ($($type:ty),*) => {$(
        impl Tuple for $type {
            one_field!($type, key);
            own_form! {
                encode |value, out| Tuple::encode_tuple(&value.to_numbers(), out);
                decode |input| Self::from_numbers(Tuple::decode_tuple(input)?).ok_or_else(out_of_range);
                heap_bytes |_, _| 0;
                describe |definitions| {
                    let numbers = <Self as Known>::Numbers::describe_tuple(definitions);
                    Type::Known(<Self as Known>::NAME.into(), numbers.into())
                };
            }
        }
    )*};
}

known!(Duration, SystemTime, IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr);

#[cfg(feature = "uuid")]
known!(uuid::Uuid);

#[cfg(feature = "chrono")]
known!(
    chrono::NaiveDate,
    chrono::NaiveTime,
    chrono::NaiveDateTime,
    chrono::DateTime<chrono::Utc>,
    chrono::DateTime<chrono::FixedOffset>,
    chrono::TimeDelta
);

#[cfg(feature = "jiff")]
known!(
    jiff::civil::Date,
    jiff::civil::Time,
    jiff::civil::DateTime,
    jiff::Timestamp,
    jiff::SignedDuration
);

/// Its serde impls keep the time zone's name, and look that up again.
#[cfg(feature = "jiff")]
impl Tuple for jiff::ZonedDateTime {
    one_field!(jiff::ZonedDateTime, key);
}
