//! Queries on the bid that wins each auction.

use std::cmp::Reverse;

use storm_core::prelude::*;
use storm_macros::tuple;
use storm_stream::{Side, Stream};

use crate::event::{Auction, Bid};
use crate::row::Row;
use crate::source::{DISORDER, Events};

/// The mean winning price of each category so far.
pub fn q4(events: &Events) -> Stream<impl Row + use<>> {
    winners(events, |auction| auction.category, |_| ())
        .map(|(lot, offer)| (lot.details, offer.price))
        .by_key()
        .fold("totals", (0, 0), |(sum, count), (_, price)| {
            (*sum, *count) = (*sum + price, *count + 1)
        })
        .map_values(|(sum, count): (u64, u64)| sum / count)
}

/// The mean winning price of the last ten auctions of each seller.
pub fn q6(events: &Events) -> Stream<impl Row + use<>> {
    winners(events, |auction| auction.seller, |_| ())
        .key_by(|(lot, _)| lot.details)
        .top("last-ten", 10, |(lot, _)| (lot.expires, lot.id))
        .map_values(|sales| sales.iter().map(|(_, it)| it.price).sum::<u64>() / sales.len() as u64)
}

/// Each auction with its winning bid.
pub fn q9(events: &Events) -> Stream<impl Row + use<>> {
    winners(events, Box::new, |bid| (bid.bidder, bid.extra)).map(|(lot, offer)| {
        let (bidder, extra) = offer.details;
        (*lot.details, bidder, offer.price, offer.at, extra)
    })
}

/// What decides an auction, and the `details` that a query wants of it.
#[tuple]
struct Lot<A> {
    id: u64,
    at: Timestamp,
    expires: Timestamp,
    details: A,
}

/// The same of a bid.
#[tuple]
struct Offer<B> {
    auction: u64,
    price: u64,
    at: Timestamp,
    details: B,
}

#[tuple]
enum Bidding<A, B> {
    /// These have come before their auction.
    Early(Vec<Offer<B>>),
    /// With the best offer so far.
    Open(Lot<A>, Option<Offer<B>>),
}

/// Gives each auction that has a winner, when it expires.
fn winners<A: Tuple, B: Tuple + Ord>(
    events: &Events,
    of_auction: impl Fn(Auction) -> A + Clone + Send + 'static,
    of_bid: impl Fn(Bid) -> B + Clone + Send + 'static,
) -> Stream<(Lot<A>, Offer<B>)> {
    (events.of::<Side<Auction, Bid>>().disorder(DISORDER))
        .map(move |event| match event {
            Side::Left(it @ Auction { id, at, expires, .. }) => {
                Side::Left(Lot { id, at, expires, details: of_auction(it) })
            }
            Side::Right(it @ Bid { auction, price, at, .. }) => {
                Side::Right(Offer { auction, price, at, details: of_bid(it) })
            }
        })
        .key_by(|(Side::Left(Lot { id, .. }) | Side::Right(Offer { auction: id, .. }))| *id)
        .process_with_timers(
            "winners",
            |event, bidding, _| match event {
                Side::Left(lot) => open(lot, bidding),
                Side::Right(offer) => bid(offer, bidding),
            },
            close,
        )
}

fn open<A: Tuple, B: Tuple + Ord>(lot: Lot<A>, bidding: &mut State<u64, Bidding<A, B>>) {
    let mut best = None;
    if let Some(Bidding::Early(offers)) = bidding.take() {
        offers.into_iter().for_each(|offer| keep_best(&lot, &mut best, offer));
    }
    bidding.wake_at(lot.expires);
    bidding.set(Bidding::Open(lot, best));
}

fn bid<A: Tuple, B: Tuple + Ord>(offer: Offer<B>, bidding: &mut State<u64, Bidding<A, B>>) {
    match bidding.get_mut() {
        Some(Bidding::Open(lot, best)) => keep_best(lot, best, offer),
        Some(Bidding::Early(offers)) => offers.push(offer),
        None => {
            bidding.wake_at(offer.at);
            bidding.set(Bidding::Early(vec![offer]));
        }
    }
}

fn close<A: Tuple, B: Tuple>(
    now: Timestamp,
    bidding: &mut State<u64, Bidding<A, B>>,
    out: &mut Out<(Lot<A>, Offer<B>)>,
) {
    match bidding.get_mut() {
        Some(Bidding::Open(lot, _)) if now < lot.expires => {}
        // An auction that was open at `now` would be here.
        Some(Bidding::Early(offers)) => {
            offers.retain(|offer| offer.at > now);
            match offers.iter().map(|offer| offer.at).max() {
                Some(last) => bidding.wake_at(last),
                None => bidding.clear(),
            }
        }
        _ => {
            if let Some(Bidding::Open(lot, Some(best))) = bidding.take() {
                out.emit((lot, best));
            }
        }
    }
}

/// The highest offer in the auction's time wins, and of equal ones the earliest.
fn keep_best<A, B: Ord>(lot: &Lot<A>, best: &mut Option<Offer<B>>, offer: Offer<B>) {
    fn rank<B: Ord>(offer: &Offer<B>) -> impl Ord {
        (offer.price, Reverse((offer.at, &offer.details)))
    }
    let is_valid = (lot.at..=lot.expires).contains(&offer.at);
    if is_valid && best.as_ref().is_none_or(|best| rank(&offer) > rank(best)) {
        *best = Some(offer);
    }
}
