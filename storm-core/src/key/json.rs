//! A JSON value as a key.

use serde_json::Value;

use super::{Key, KeyHasher};

/// It keeps its own stack, so that no depth can overflow the thread's.
#[diagnostic::do_not_recommend]
impl Key for Value {
    type Kind = Self;

    fn write_key(&self, hasher: &mut KeyHasher) {
        let (mut next, mut later) = (Some(self), Vec::new());
        while let Some(value) = next {
            match value {
                Self::Null => hasher.write_number(0),
                Self::Bool(flag) => (1, *flag).write_key(hasher),
                Self::Number(number) => match number.as_i128() {
                    Some(integer) => (2, integer).write_key(hasher),
                    // Adding zero turns -0 into 0, which it equals.
                    None => (3, (number.as_f64().unwrap_or(0.0) + 0.0).to_bits()).write_key(hasher),
                },
                Self::String(text) => {
                    hasher.write_number(4);
                    text.write_key(hasher);
                }
                Self::Array(items) => {
                    (5, items.len()).write_key(hasher);
                    later.extend(items.iter().rev());
                }
                Self::Object(object) => {
                    // With `preserve_order`, equal objects may list their keys in different orders.
                    let mut entries = Vec::from_iter(object);
                    entries.sort_unstable_by_key(|&(key, _)| key);
                    (6, entries.len()).write_key(hasher);
                    entries.iter().for_each(|(key, _)| key.write_key(hasher));
                    later.extend(entries.iter().rev().map(|&(_, value)| value));
                }
            }
            next = later.pop();
        }
    }
}
