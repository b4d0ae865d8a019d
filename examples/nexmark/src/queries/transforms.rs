//! Queries that look at one bid at a time.

use std::path::Path;

use storm_core::prelude::*;
use storm_files::{CsvSink, Rolling};
use storm_stream::Stream;

use crate::event::Bid;
use crate::row::Row;
use crate::source::Events;

/// Every bid, which shows what the engine itself costs.
pub fn q0(events: &Events) -> Stream<impl Row + use<>> {
    events.bids().map(|bid| (bid.auction, bid.bidder, bid.price, bid.at, bid.extra))
}

/// Every bid, with its price in euros.
pub fn q1(events: &Events) -> Stream<impl Row + use<>> {
    events.bids().map(|bid| (bid.auction, bid.bidder, in_euros(bid.price), bid.at, bid.extra))
}

/// The bids for a few auctions.
pub fn q2(events: &Events) -> Stream<impl Row + use<>> {
    events.bids().filter(|bid| bid.auction % 123 == 0).map(|bid| (bid.auction, bid.price))
}

/// Every bid, in CSV files with a folder for each day and minute.
pub fn q10(events: &Events, folder: &Path) {
    let files = Rolling::in_folder(folder).named(|bid: &Bid| {
        let time = bid.at.to_string();
        [&time[..10], &time[11..13], &time[14..16], "bids"].map(CompactString::from)
    });
    events.bids().sink("archive", CsvSink::rolling(files));
}

/// The bids in a range of prices, each with its time of day and how often `c` is in its padding.
pub fn q14(events: &Events) -> Stream<impl Row + use<>> {
    let is_in_range = |bid: &Bid| (1_000_000_001..50_000_000_000).contains(&in_euros(bid.price));
    events.bids().filter(is_in_range).map(|bid| {
        let time_of_day = match bid.at.millis() / 3_600_000 % 24 {
            8..=18 => "day",
            ..=6 | 20.. => "night",
            _ => "other",
        };
        let count = bid.extra.bytes().filter(|&byte| byte == b'c').count() as u64;
        (bid.auction, bid.bidder, in_euros(bid.price), time_of_day, bid.at, bid.extra, count)
    })
}

/// The bids whose channel has an id, which is well known or else in their URL.
pub fn q21(events: &Events) -> Stream<impl Row + use<>> {
    const KNOWN: [(&str, &str); 4] =
        [("apple", "0"), ("google", "1"), ("facebook", "2"), ("baidu", "3")];
    events.bids().filter_map(|bid| {
        let id = match KNOWN.iter().find(|(name, _)| bid.channel.eq_ignore_ascii_case(name)) {
            Some((_, id)) => id,
            None => bid.url.split('&').find_map(|it| it.strip_prefix("channel_id="))?,
        };
        Some((bid.auction, bid.bidder, bid.price, bid.channel, CompactString::from(id)))
    })
}

/// Every bid, with the first three folders of its URL.
pub fn q22(events: &Events) -> Stream<impl Row + use<>> {
    events.bids().map(|bid| {
        let mut parts = bid.url.split('/').skip(3).map(CompactString::from);
        let folders = [(); 3].map(|()| parts.next().unwrap_or_default());
        (bid.auction, bid.bidder, bid.price, bid.channel, folders)
    })
}

/// At 0.908 to the dollar, in thousandths so that it is exact.
fn in_euros(price: u64) -> u64 {
    price * 908
}
