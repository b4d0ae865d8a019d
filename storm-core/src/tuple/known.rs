//! Times, addresses and UUIDs as tuples. Each is encoded as the numbers that stand for it.

use super::declaration::Tuple;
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
}
