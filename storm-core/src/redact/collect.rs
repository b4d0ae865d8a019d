//! Finds the redacted values of a tuple, as serde spells them.
//!
//! Serde does not say which fields are redacted. So a value counts if it is under a redacted field's
//! name, or else if the tuple's `Debug` form withholds it. The second rule covers fields that are
//! renamed or have no name, and tuples inside other crates' types.

use std::collections::HashSet;
use std::fmt::Display;
use std::mem::{replace, take};

use serde::Serialize;

use super::declared::Declared;
use super::words::words;
use crate::walk::{Inspect, Walked, walk};

pub struct Collector<'a> {
    declared: &'a Declared,
    /// The words of the `Debug` form.
    shown: HashSet<&'a str>,
    is_redacted: bool,
    /// The key whose value comes next. A flattened field has one in place of a name.
    key: String,
    bytes: Vec<u8>,
    values: Vec<String>,
}

impl<'a> Collector<'a> {
    pub fn collect(declared: &'a Declared, tuple: &impl Serialize, debug: &'a str) -> Vec<String> {
        let (shown, key, bytes, values) = (words(debug).collect(), String::new(), vec![], vec![]);
        let mut collector = Self { declared, shown, is_redacted: false, key, bytes, values };
        _ = walk(&mut collector, tuple);
        collector.end_bytes();
        collector.values
    }

    fn is_withheld(&self, value: &str) -> bool {
        let escaped = value.escape_debug().to_string();
        self.is_redacted || !words(&escaped).all(|word| self.shown.contains(word))
    }

    /// A run of bytes may be quoted as numbers, as text or in hex.
    fn end_bytes(&mut self) {
        let bytes = take(&mut self.bytes);
        let numbers = format!("{bytes:?}");
        if !bytes.is_empty() && self.is_withheld(&numbers) {
            let hex = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            self.values.extend([numbers, hex, String::from_utf8_lossy(&bytes).into_owned()]);
        }
    }
}

/// A map's key as text.
struct Key(String);

impl Inspect for Key {
    fn float(&mut self, _: f64, shown: impl Display) -> Walked {
        self.scalar(shown);
        Ok(())
    }

    fn scalar(&mut self, value: impl Display) {
        self.0 += &format!("{}{value}", if self.0.is_empty() { "" } else { " " });
    }

    fn byte(&mut self, value: u8) {
        self.scalar(value);
    }
}

impl Inspect for Collector<'_> {
    fn float(&mut self, value: f64, shown: impl Display) -> Walked {
        let shown = shown.to_string();
        // `Debug` and JSON give the very large and the very small an exponent.
        let exponent = format!("{value:e}");
        if self.is_withheld(&shown) && self.is_withheld(&exponent) {
            self.values.extend([shown, exponent]);
        }
        Ok(())
    }

    fn scalar(&mut self, value: impl Display) {
        let value = value.to_string();
        if self.is_withheld(&value) {
            self.values.push(value);
        }
    }

    fn byte(&mut self, value: u8) {
        self.bytes.push(value);
    }

    fn field(&mut self, name: &str, value: &(impl Serialize + ?Sized)) -> Walked {
        self.end_bytes();
        let is_redacted = self.is_redacted || self.declared.redacts(name);
        let outer = replace(&mut self.is_redacted, is_redacted);
        // One field that cannot be written must not keep the later ones from being found.
        _ = walk(self, value);
        self.end_bytes();
        self.is_redacted = outer;
        Ok(())
    }

    fn key(&mut self, key: &(impl Serialize + ?Sized)) -> Walked {
        let mut text = Key(String::new());
        _ = walk(&mut text, key);
        if self.is_redacted || !self.declared.has(&text.0) {
            self.scalar(&text.0);
        }
        self.key = text.0;
        Ok(())
    }

    fn entry(&mut self, value: &(impl Serialize + ?Sized)) -> Walked {
        let key = take(&mut self.key);
        self.field(&key, value)
    }
}
