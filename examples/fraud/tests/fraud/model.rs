//! What must come of the topic `payments`, worked out one record at a time.

use std::collections::BTreeMap;

use serde_json::Value;
use storm_core::Timestamp;

const WINDOW: i64 = 300_000;
const DISORDER: i64 = 10_000;

/// The rule, the card, the start of the window, and the sum.
pub type Alert = (String, String, i64, u64);

#[derive(Clone, Default)]
pub struct Model {
    pub rules: BTreeMap<String, u64>,
    pub alerts: Vec<Alert>,
    /// How many payments each merchant has had, and their sum.
    pub totals: BTreeMap<String, (i64, i64)>,
    /// The largest payment that each has had since this was cleared.
    pub largest: BTreeMap<String, u64>,
    /// How many rejects there are of each kind.
    pub rejects: BTreeMap<String, i64>,
    /// The sums, by the start of the window and the card.
    open: BTreeMap<(i64, String), u64>,
    /// The greatest time of each partition.
    latest: BTreeMap<i32, i64>,
    /// Windows that end by this time have closed.
    closed_by: i64,
}

impl Model {
    pub fn add(&mut self, partition: i32, record: &[u8]) {
        let Ok(payment) = serde_json::from_slice::<Value>(record) else {
            return self.reject("malformed");
        };
        let (at, cents) = (millis(&payment["at"]), payment["cents"].as_u64().unwrap());
        self.latest.entry(partition).and_modify(|latest| *latest = at.max(*latest)).or_insert(at);
        let start = at - at % WINDOW;
        if start + WINDOW <= self.closed_by {
            self.reject("late");
        } else {
            let sum = self.open.entry((start, text(&payment["card"]))).or_default();
            *sum = sum.saturating_add(cents);
        }

        let merchant = text(&payment["merchant"]);
        let (payments, sum) = self.totals.get(&merchant).copied().unwrap_or_default();
        match sum.checked_add_unsigned(cents).filter(|_| !merchant.contains('\0')) {
            Some(sum) => {
                let largest = self.largest.entry(merchant.clone()).or_default();
                *largest = cents.max(*largest);
                self.totals.insert(merchant, (payments + 1, sum));
            }
            None => self.reject("refused"),
        }
    }

    /// The greatest time of any payment so far.
    pub fn now(&self) -> String {
        Timestamp::from_millis(*self.latest.values().max().unwrap()).to_string()
    }

    /// How many windows would make an alert, if they were closed now.
    pub fn open_over_a_rule(&self) -> usize {
        self.open.values().filter(|&sum| self.rules.values().any(|most| sum > most)).count()
    }

    pub fn reject(&mut self, kind: &str) {
        *self.rejects.entry(kind.to_owned()).or_default() += 1;
    }

    /// Closes the windows that every partition has passed, or with idleness any.
    pub fn close_windows(&mut self, has_idleness: bool) {
        let times = self.latest.values();
        self.closed_by = if has_idleness { times.max() } else { times.min() }.unwrap() - DISORDER;
        let closed = self.open.extract_if(.., |(start, _), _| start + WINDOW <= self.closed_by);
        for ((start, card), sum) in closed {
            let broken = self.rules.iter().filter(|&(_, &most)| sum > most);
            self.alerts.extend(broken.map(|(rule, _)| (rule.clone(), card.clone(), start, sum)));
        }
    }
}

pub fn alert(record: &[u8]) -> Alert {
    let alert: Value = serde_json::from_slice(record).unwrap();
    assert_eq!(alert.as_object().unwrap().len(), 4);
    let cents = alert["cents"].as_u64().unwrap();
    (text(&alert["rule"]), text(&alert["card"]), millis(&alert["start"]), cents)
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

fn millis(value: &Value) -> i64 {
    serde_json::from_value::<Timestamp>(text(value).into()).unwrap().millis()
}
