//! JSON as producers frame it. What surrounds a value is taken off only when it can mean one thing.
//! Whatever would need a guess is an error that says what the record seems to be.

mod debezium;
mod envelope;
mod fields;
mod prefix;

use envelope::Envelope;
use storm_core::{Fault, Tuple, json};

/// Real producers stack three at most: a string, in Connect's envelope, in a string.
const MOST_WRAPPINGS: usize = 3;

/// Reads a record's key or value. `None` is Kafka Connect's spelling of a tombstone.
#[inline]
pub fn decode<T: Tuple>(bytes: &[u8]) -> Result<Option<T>, Fault> {
    unwrap(prefix::strip(bytes)?, MOST_WRAPPINGS)
}

fn unwrap<T: Tuple>(text: &[u8], wrappings: usize) -> Result<Option<T>, Fault> {
    // A struct of optional fields would decode from an envelope, and be empty.
    if envelope::may_hide::<T>(text)
        && let Some(envelope) = Envelope::of::<T>(text)?
    {
        return open(envelope, wrappings);
    }
    // One check of all the text is faster than one of each string.
    match str::from_utf8(text).map_or_else(|_| json::decode(text), json::decode_str) {
        Ok(tuple) => debezium::check_row(tuple, text).map(Some),
        Err(error) if error.is_syntax() => {
            Err(Fault::new(format_args!("it is {error}; {}", prefix::advice(text))))
        }
        Err(error) => match Envelope::of::<T>(text)? {
            Some(envelope) => open(envelope, wrappings),
            None => Err(Fault::new(format_args!("it is {error}"))),
        },
    }
}

fn open<T: Tuple>(envelope: Envelope<'_>, wrappings: usize) -> Result<Option<T>, Fault> {
    let too_deep = || Fault::new("it is in too many envelopes; give `KafkaSpout::new` a decoder");
    let wrappings = wrappings.checked_sub(1).ok_or_else(too_deep)?;
    match envelope {
        Envelope::String(text) => unwrap(text.as_bytes(), wrappings),
        Envelope::Connect { payload: "null", .. } => Ok(None),
        Envelope::Connect { schema, payload } => {
            envelope::check_decimals(unwrap(payload.as_bytes(), wrappings), schema, payload)
        }
    }
}
