//! Messages are framed as Storm frames them.

use std::io::{self, BufReader};

use serde_json::{Value, json};
use storm_multilang::wire::{self, Error, Reader};

fn first(text: &str) -> Result<Option<Value>, Error> {
    Reader::new(text.as_bytes()).read()
}

#[test]
fn text_that_looks_like_framing_stays_text() {
    let (message, mut bytes) = (json!(["\nend\n", "end"]), Vec::new());
    wire::write(&mut bytes, &message).unwrap();
    wire::write(&mut bytes, &7).unwrap();
    let mut reader = Reader::new(&bytes[..]);
    assert_eq!(reader.read().unwrap(), Some(message));
    assert_eq!(reader.read().unwrap(), Some(7));
    assert_eq!(reader.read::<Value>().unwrap(), None);
}

#[test]
fn a_message_may_span_lines_of_either_ending() {
    assert_eq!(first("\n{\"a\":\r\n\r\n1}\r\nend\r\n").unwrap(), Some(json!({"a": 1})));
}

#[test]
fn broken_messages_are_told_apart() {
    assert!(matches!(first("{}\nen"), Err(Error::Truncated)));
    assert!(matches!(first("hello\n{}\nend\n"), Err(Error::Malformed(_))));
    assert!(matches!(first("\n"), Ok(None)));
}

#[test]
fn an_endless_message_is_refused() {
    let mut reader = Reader::new(BufReader::new(io::repeat(b' ')));
    assert!(matches!(reader.read::<Value>(), Err(Error::TooLong)));
}
