//! A dead letter as a record: the original, with headers that say where it was and what went wrong.

use storm_core::Fault;
use storm_local::DeadLetter;

use super::encoded::Encoded;
use crate::{Header, NewRecord, Record};

const LONGEST_CAUSE: usize = 4_096;
/// With this, a letter fits within librdkafka's least `message.max.bytes`, which is 1,000.
const LONGEST_CAUSE_IF_OMITTED: usize = 300;

/// The letter of a record that has been written to `topic` since the time `began` is refused.
pub fn record(letter: DeadLetter<Record>, topic: &str, began: i64) -> Result<NewRecord, Fault> {
    let DeadLetter { tuple: original, tries, component, cause } = letter;
    if original.topic == topic && original.timestamp >= Some(began) {
        return Err(Fault::new(format_args!(
            "the spout reads `{topic}`, where its own dead letters go, so they would go round for \
             ever; leave that topic out of its pattern or list"
        )));
    }
    let Record { topic, partition, offset, key, value, headers, .. } = original;
    let mut headers = headers.unwrap_or_default();
    headers.extend([
        Header::new("storm.topic", topic),
        Header::new("storm.partition", partition.to_string()),
        Header::new("storm.offset", offset.to_string()),
        Header::new("storm.tries", tries.to_string()),
        Header::new("storm.cause", cut(&cause, LONGEST_CAUSE)),
    ]);
    headers.extend(component.map(|bolt| Header::new("storm.bolt", bolt)));
    Ok(NewRecord { timestamp: None, key, value, headers })
}

/// What is written of a letter that is too large. Refusing it would end the run, at every restart.
pub fn without_original(letter: &Encoded) -> Encoded {
    let mut original = letter.clone();
    let ours = original.headers.iter().rposition(|header| header.name == "storm.topic");
    let mut headers = original.headers.split_off(ours.expect("it is a letter"));
    for header in headers.iter_mut().filter(|header| header.name == "storm.cause") {
        let cause = String::from_utf8_lossy(header.value.as_deref().unwrap_or_default());
        header.value = Some(cut(&cause, LONGEST_CAUSE_IF_OMITTED).into());
    }
    headers.push(Header::new("storm.omitted.bytes", original.content_size().to_string()));
    Encoded { headers, ..Encoded::default() }
}

fn cut(text: &str, most: usize) -> &str {
    &text[..text.floor_char_boundary(most)]
}
