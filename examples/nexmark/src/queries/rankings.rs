//! Queries that keep whole bids. State and rows share each through an `Arc`.

use std::cmp::{Reverse, max_by};
use std::sync::Arc;

use storm_core::prelude::*;
use storm_stream::Stream;

use crate::event::Bid;
use crate::row::{Column, Row};
use crate::source::Events;

/// The last bid of each bidder for each auction.
pub fn q18(events: &Events) -> Stream<impl Row + use<>> {
    fn recency(bid: &Bid) -> impl Ord {
        (bid.at, bid.price, texts(bid))
    }
    (events.bids().map(Arc::new))
        .key_by(|bid| (bid.auction, bid.bidder))
        .reduce("last", |a, b| max_by(a, b, |a, b| recency(a).cmp(&recency(b))))
        .map(|(_, bid)| bid)
}

/// The ten highest bids for each auction. A new one gives a row for each rank that it changes.
pub fn q19(events: &Events) -> Stream<impl Row + use<>> {
    fn order(bid: &Bid) -> impl Ord {
        (Reverse(bid.price), bid.at, bid.bidder, texts(bid))
    }
    (events.bids().key_by(|bid| bid.auction))
        .process("top-ten", |bid, top: &mut State<u64, Vec<Arc<Bid>>>, out| {
            let place =
                top.get().map_or(0, |top| top.partition_point(|it| order(it) <= order(&bid)));
            if place < 10 {
                let top = top.or_default();
                top.truncate(9);
                top.insert(place, Arc::new(bid));
                (place..top.len()).for_each(|at| out.emit((at as u64 + 1, top[at].clone())));
            }
        })
        .map(|(rank, bid)| Ranked(rank, bid))
}

/// These break the last ties, so that the order of arrival never does.
fn texts(bid: &Bid) -> impl Ord {
    (&bid.extra, &bid.url, &bid.channel)
}

struct Ranked(u64, Arc<Bid>);

impl Row for Ranked {
    fn each_column(&self, visit: &mut impl FnMut(Column<'_>)) {
        let Bid { auction, bidder, price, at, channel, url, extra } = &*self.1;
        ([auction, &self.0, bidder, price], at, channel, url, extra).each_column(visit);
    }
}
