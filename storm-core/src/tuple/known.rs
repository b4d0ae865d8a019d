//! Times, addresses and UUIDs as tuples. Each is encoded as the numbers that stand for it.

use super::declaration::Tuple;
use super::timed::Timed;
use crate::Timestamp;
use crate::codec::Error;
use crate::codec::decoder::Decoder;
use crate::codec::decoder::out_of_range;
use crate::codec::encoder::Encoder;
use crate::codec::known::{Known, for_each_known};
use crate::codec::schema::{Definitions, Type};

macro_rules! known {
    ($($type:ty),*) => {$(
        impl Tuple for $type {
            one_field!($type, key);
            const HAS_TIME: bool = <Self as Known>::MOMENT.is_some();

            #[inline(always)]
            fn time_of(tuple: &Self) -> Option<Timestamp> {
                <Self as Known>::MOMENT.map(|moment| moment(tuple))
            }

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

for_each_known!(known);

#[cfg(feature = "chrono")]
known!(chrono::DateTime<chrono::Utc>, chrono::DateTime<chrono::FixedOffset>);

/// Its serde impls keep the time zone's name, and look that up again.
#[cfg(feature = "jiff")]
impl Tuple for jiff::ZonedDateTime {
    one_field!(jiff::ZonedDateTime, key);
    const HAS_TIME: bool = true;

    fn time_of(tuple: &Self) -> Option<Timestamp> {
        Tuple::time_of(&tuple.timestamp())
    }
}

macro_rules! timed {
    ($($type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Timed for $type {}
    )*};
}

timed!(Timestamp, std::time::SystemTime);
#[cfg(feature = "chrono")]
timed!(chrono::DateTime<chrono::Utc>, chrono::DateTime<chrono::FixedOffset>);
#[cfg(feature = "jiff")]
timed!(jiff::Timestamp, jiff::ZonedDateTime);
