//! The rules, and the check of each window against those that hold when it closes.
//!
//! A rule replaces any earlier one of its name. A tombstone whose key is that name deletes it.

use storm_core::prelude::*;
use storm_kafka::Record;
use storm_macros::{bolt, tuple};
use storm_stream::Windowed;

use crate::tuples::{Alert, Rule};

#[tuple]
pub struct Change {
    name: String,
    /// `None` deletes the rule.
    cents: Option<u64>,
    partition: i32,
    written: Option<i64>,
}

impl Change {
    pub fn decode(record: &Record) -> Result<Option<Self>, Fault> {
        let (name, cents) = match (record.json()?, &record.key) {
            (Some(Rule { name, cents }), _) => (name, Some(cents)),
            // The key may be JSON, or plain text.
            (None, Some(key)) => match record.json_key() {
                Ok(Some(name)) => (name, None),
                _ => (String::from_utf8(key.clone())?, None),
            },
            (None, None) => return Err(Fault::new("a tombstone needs its rule's name as its key")),
        };
        Ok(Some(Self { name, cents, partition: record.partition, written: record.timestamp }))
    }

    /// Changes that have no key may be in different partitions, which are read in any order.
    fn replaces(&self, other: &Self) -> bool {
        self.partition == other.partition || self.written >= other.written
    }
}

#[derive(Clone)]
pub struct Check;

#[bolt]
impl Check {
    #[input]
    fn change(&mut self, change: Change, rules: &mut SharedTable<String, Change>) {
        if rules.get(&change.name).is_none_or(|known| change.replaces(known)) {
            rules.insert(change.name.clone(), change);
        }
    }

    #[input]
    fn spend(
        &mut self,
        spend: Windowed<String, u64>,
        rules: &SharedTable<String, Change>,
        out: &mut Out<Alert>,
    ) {
        let Windowed { key: card, start, value: cents, .. } = spend;
        for (name, _) in rules.iter().filter(|(_, it)| it.cents.is_some_and(|most| cents > most)) {
            out.emit(Alert { rule: name.clone(), card: card.clone(), start, cents });
        }
    }
}
