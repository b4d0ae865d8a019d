//! The three kinds of event. Prices are in cents, and `extra` is padding.
//!
//! Short texts are inline, and long ones take 16 bytes where a `String` would take 24.

use storm_core::prelude::*;
use storm_macros::tuple;

/// Someone has signed up, to sell or to bid.
#[tuple]
#[derive(PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Person {
    pub id: u64,
    #[time]
    pub at: Timestamp,
    pub name: CompactString,
    pub email: CompactString,
    pub card: CompactString,
    pub city: CompactString,
    pub state: CompactString,
    pub extra: Box<str>,
}

/// An item is for sale, from `at` up to and including `expires`.
#[tuple]
#[derive(PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Auction {
    pub id: u64,
    #[time]
    pub at: Timestamp,
    pub expires: Timestamp,
    pub seller: u64,
    pub category: u64,
    pub initial_bid: u64,
    pub reserve: u64,
    pub item: CompactString,
    pub description: Box<str>,
    pub extra: Box<str>,
}

/// An offer for an item. It may come before its auction, or name one that never comes.
#[tuple]
#[derive(PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Bid {
    pub auction: u64,
    pub bidder: u64,
    pub price: u64,
    #[time]
    pub at: Timestamp,
    pub channel: CompactString,
    pub url: Box<str>,
    pub extra: Box<str>,
}
