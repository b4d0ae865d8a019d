//! Queries over windows.

use std::time::Duration;

use storm_core::prelude::*;
use storm_macros::tuple;
use storm_stream::{Side, Stream, Window};

use crate::event::{Auction, Person};
use crate::row::Row;
use crate::source::{DISORDER, Events};

const TWO_SECONDS: Duration = Duration::from_secs(2);
const TEN_SECONDS: Duration = Duration::from_secs(10);

/// Every two seconds, the auctions that have had the most bids in the last ten.
pub fn q5(events: &Events) -> Stream<impl Row + use<>> {
    (events.bids().disorder(DISORDER))
        .key_by(|bid| bid.auction)
        .window(Window::sliding(TEN_SECONDS, TWO_SECONDS))
        .combined()
        .count("bids")
        .window(Window::tumbling(TWO_SECONDS))
        .combined()
        .max_set_by_key("hottest", |bids| bids.value)
        .flat_map(|hottest| hottest.value)
        .map(|bids| (bids.start, bids.key, bids.value))
}

/// The highest bids of each ten seconds.
pub fn q7(events: &Events) -> Stream<impl Row + use<>> {
    (events.bids().disorder(DISORDER))
        .window(Window::tumbling(TEN_SECONDS))
        .combined()
        .max_set_by_key("highest", |bid| bid.price)
        .flat_map(|highest| highest.value)
        .map(|bid| (bid.auction, bid.bidder, bid.price, bid.at, bid.extra))
}

/// Someone has signed up, which gives their name, or has opened an auction.
#[tuple]
struct Activity {
    person: u64,
    name: Option<CompactString>,
    #[time]
    at: Timestamp,
}

/// The people who sign up and open an auction in the same ten seconds.
pub fn q8(events: &Events) -> Stream<impl Row + use<>> {
    (events.of::<Side<Person, Auction>>().disorder(DISORDER))
        .map(|event| match event {
            Side::Left(it) => Activity { person: it.id, name: Some(it.name), at: it.at },
            Side::Right(it) => Activity { person: it.seller, name: None, at: it.at },
        })
        .key_by(|activity| activity.person)
        .window(Window::tumbling(TEN_SECONDS))
        .fold("newcomers", (None, false), |(name, has_sold), activity| match activity.name {
            Some(new) => *name = Some(new),
            None => *has_sold = true,
        })
        .filter_map(|it| match it.value {
            (Some(name), true) => Some((it.key, name, it.start)),
            _ => None,
        })
}

#[tuple]
struct Visit {
    bidder: u64,
    #[time]
    at: Timestamp,
}

/// How many bids there are in each session of each bidder.
pub fn q11(events: &Events) -> Stream<impl Row + use<>> {
    (events.bids().disorder(DISORDER))
        .map(|bid| Visit { bidder: bid.bidder, at: bid.at })
        .key_by(|visit| visit.bidder)
        .window(Window::session(TEN_SECONDS))
        .count("sessions")
        .map(|session| (session.key, session.value, session.start, session.end))
}

/// How many bids each bidder makes in each ten seconds by the clock.
pub fn q12(events: &Events) -> Stream<impl Row + use<>> {
    (events.bids().map(|bid| bid.bidder))
        .key_by(|&bidder| bidder)
        .window(Window::tumbling(TEN_SECONDS).by_clock())
        .count("bids")
        .map(|bids| (bids.key, bids.value, bids.start, bids.end))
}
