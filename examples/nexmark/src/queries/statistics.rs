//! Running figures for each day, which every bid updates.

use std::marker::PhantomData;

use storm_core::StateKey;
use storm_core::prelude::*;
use storm_macros::{bolt, tuple};
use storm_stream::Stream;

use crate::event::Bid;
use crate::row::Row;
use crate::source::Events;

/// How many bids, bidders and auctions each day has.
pub fn q15(events: &Events) -> Stream<impl Row + use<>> {
    (events.bids().map(|bid| (day(bid.at), Brief::of(&bid))))
        .by_key()
        .via("reach", Distinct(PhantomData))
        .map_values(|reach| [reach.bids, reach.bidders, reach.auctions])
}

/// The same for each channel, with the minute of its last bid.
pub fn q16(events: &Events) -> Stream<impl Row + use<>> {
    (events.bids().map(|bid| ((bid.channel.clone(), day(bid.at)), Brief::of(&bid))))
        .by_key()
        .via("reach", Distinct(PhantomData))
        .map_values(|reach| (reach.last_minute, reach.bids, reach.bidders, reach.auctions))
}

/// How many bids each auction has in a day, and their least, greatest, mean and total price.
pub fn q17(events: &Events) -> Stream<impl Row + use<>> {
    let none = Prices { bids: Counts::default(), min: u64::MAX, max: 0, sum: 0 };
    (events.bids().map(|bid| ((bid.auction, day(bid.at)), bid.price)))
        .by_key()
        .fold("prices", none, |prices, (_, price)| {
            prices.bids[ALL] += 1;
            prices.bids[band(price)] += 1;
            (prices.min, prices.max) = (prices.min.min(price), prices.max.max(price));
            prices.sum += price;
        })
        .map_values(|Prices { bids, min, max, sum }| (bids, min, max, sum / bids[ALL], sum))
}

const DAY_MILLIS: i64 = 86_400_000;

fn day(time: Timestamp) -> u64 {
    (time.millis() / DAY_MILLIS) as u64
}

/// At `ALL`, and at each `band`.
type Counts = [u64; 4];

const ALL: usize = 0;

fn band(price: u64) -> usize {
    1 + usize::from(price >= 10_000) + usize::from(price >= 1_000_000)
}

#[tuple]
struct Prices {
    bids: Counts,
    min: u64,
    max: u64,
    sum: u64,
}

/// A bid without its texts.
#[tuple]
struct Brief {
    auction: u64,
    bidder: u64,
    price: u64,
    at: Timestamp,
}

impl Brief {
    fn of(&Bid { auction, bidder, price, at, .. }: &Bid) -> Self {
        Self { auction, bidder, price, at }
    }
}

#[tuple]
#[derive(Default, Copy)]
struct Reach {
    last_minute: u64,
    bids: Counts,
    bidders: Counts,
    auctions: Counts,
}

/// A bolt, since a step of the chain has only one state.
#[derive(Clone)]
struct Distinct<K>(PhantomData<K>);

#[bolt]
impl<K: StateKey> Distinct<K> {
    fn execute(
        &mut self,
        (key, bid): (K, Brief),
        reach: &mut State<K, Reach>,
        bidders: &mut MapState<K, u64, u8>,
        auctions: &mut MapState<K, u64, u8>,
        out: &mut Out<(K, Reach)>,
    ) {
        let (reach, band) = (reach.or_default(), band(bid.price));
        reach.last_minute = reach.last_minute.max((bid.at.millis() % DAY_MILLIS / 60_000) as u64);
        reach.bids[ALL] += 1;
        reach.bids[band] += 1;
        count_once(bid.bidder, band, bidders, &mut reach.bidders);
        count_once(bid.auction, band, auctions, &mut reach.auctions);
        out.emit((key, *reach));
    }
}

/// `seen` has a bit for each band in which an id has been counted.
fn count_once<K: StateKey>(
    id: u64,
    band: usize,
    seen: &mut MapState<K, u64, u8>,
    counts: &mut Counts,
) {
    let bands = seen.get(&id).copied().unwrap_or(0);
    if bands & 1 << band == 0 {
        seen.insert(id, bands | 1 << band);
        counts[ALL] += u64::from(bands == 0);
        counts[band] += 1;
    }
}
