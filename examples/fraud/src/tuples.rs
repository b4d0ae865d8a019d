//! What the program reads and writes.

use storm_core::Timestamp;
use storm_macros::tuple;

/// A record of the topic `payments`.
#[tuple]
pub struct Payment {
    pub id: u64,
    pub card: String,
    pub merchant: String,
    pub cents: u64,
    #[time]
    pub at: Timestamp,
}

/// A record of the topic `rules`.
#[tuple]
pub struct Rule {
    pub name: String,
    pub cents: u64,
}

/// A record of the topic `alerts`: the card spent `cents` in the five minutes from `start`.
#[tuple]
pub struct Alert {
    pub rule: String,
    pub card: String,
    pub start: Timestamp,
    pub cents: u64,
}

/// A row of the table `merchant_totals`.
#[tuple]
pub struct MerchantTotal {
    pub merchant: String,
    pub payments: i64,
    pub cents: i64,
}
