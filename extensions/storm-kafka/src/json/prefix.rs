//! The first bytes of a value: a schema registry's prefix, or the sign of another format.

use storm_core::Fault;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// The JSON in `bytes`. No JSON begins with a control byte, so a prefix is never mistaken for it.
#[inline]
pub fn strip(bytes: &[u8]) -> Result<&[u8], Fault> {
    let length = match bytes {
        // UTF-16, which `advice` names.
        [0, b'{' | b'[', 0, ..] => 0,
        // Apicurio 2: an id of 8 bytes, whose upper half no registry has reached.
        [0, 0, 0, 0, 0, 0, ..] => 9,
        // Confluent and Apicurio 3: an id of 4 bytes.
        [0, ..] => 5,
        // Confluent: a GUID.
        [1, ..] => 17,
        // AWS Glue, not compressed: a UUID.
        [3, 0, ..] => 18,
        _ => 0,
    };
    let rest = bytes.get(length..).unwrap_or_default();
    let text = rest.strip_prefix(BYTE_ORDER_MARK).unwrap_or(rest);
    // A lone number is not to be trusted here: Avro writes 25 as the digit `2`.
    if length > 0 && !matches!(text, [b'{' | b'[', ..]) {
        return Err(Fault::new(
            "it is binary, with no JSON object or array after a schema registry's prefix, so it \
             may be Avro, Protobuf or a number; give `KafkaSpout::new` a decoder for its format",
        ));
    }
    Ok(text)
}

/// What to do about a value that is not JSON.
pub fn advice(bytes: &[u8]) -> String {
    let format = match bytes {
        [] => return "it is empty, which is not the same as a tombstone".into(),
        [0x1f, 0x8b, ..] => "compressed with gzip by its producer",
        [0x28, 0xb5, 0x2f, 0xfd, ..] => "compressed with zstd by its producer",
        [3, 5, ..] => "compressed with zlib by AWS Glue's serializer",
        [0xac, 0xed, ..] => "a serialized Java object",
        [0x80, 2..=5, .., b'.'] => "a Python pickle",
        [b'O', b'b', b'j', 1, ..] | [0xc3, 1, ..] => "Avro",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, _, 0, ..] | [_, 0, _, 0, ..] => "UTF-16",
        [b'{', b'\'', ..] => "a Python dict that was written with `str`",
        [b'S', b't', b'r', b'u', b'c', b't', b'{', ..] => "from Kafka Connect's StringConverter",
        _ => {
            return "unless each record is one JSON value, give `KafkaSpout::new` a decoder".into();
        }
    };
    format!("it seems to be {format}, so write JSON, or give `KafkaSpout::new` a decoder")
}
