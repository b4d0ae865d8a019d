//! What must come of the topic `payments`, worked out one record at a time.

use std::collections::BTreeMap;

use serde_json::Value;

/// The merchant, how many payments it has had, the id of the last, and their sum.
pub type Total = (String, i64, i64, i64);

#[derive(Default)]
pub struct Model {
    /// Each merchant's, in order.
    pub totals: BTreeMap<String, Vec<Total>>,
    pub undecoded: Vec<Vec<u8>>,
    /// The ids of the payments that were too large to add.
    pub refused: Vec<i64>,
}

impl Model {
    pub fn add(&mut self, record: &[u8]) {
        let Ok(payment) = serde_json::from_slice::<Value>(record) else {
            return self.undecoded.push(record.to_vec());
        };
        let (id, merchant) = (number(&payment["id"]), payment["merchant"].as_str().unwrap());
        let totals = self.totals.entry(merchant.to_owned()).or_default();
        match totals.last().map_or(0, |total| total.3).checked_add(number(&payment["cents"])) {
            Some(cents) => totals.push((merchant.to_owned(), totals.len() as i64 + 1, id, cents)),
            None => self.refused.push(id),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Total> {
        self.totals.values().flatten()
    }

    /// Those that PostgreSQL can hold, or those that it cannot.
    pub fn storable(&self, is_storable: bool) -> impl Iterator<Item = &Total> {
        self.all().filter(move |total| total.0.contains('\0') != is_storable)
    }
}

pub fn number(value: &Value) -> i64 {
    value.as_i64().unwrap()
}

pub fn total(value: &Value) -> Total {
    let merchant = value["merchant"].as_str().unwrap().to_owned();
    (merchant, number(&value["count"]), number(&value["payment"]), number(&value["cents"]))
}
