//! Joins with no window.

use std::sync::Arc;

use storm_core::prelude::*;
use storm_macros::{spout, tuple};
use storm_stream::{Join, Side, Stream};

use crate::event::{Auction, Bid, Person};
use crate::row::Row;
use crate::source::Events;

const CATEGORY: u64 = 10;

/// Who is selling in one category, in Oregon, Idaho or California.
pub fn q3(events: &Events) -> Stream<impl Row + use<>> {
    let (people, auctions) = events.of::<Side<Person, Auction>>().sides();
    let sellers = people
        .filter(|person| matches!(&*person.state, "or" | "id" | "ca"))
        .map(|person| (person.id, [person.name, person.city, person.state]));
    let sales = auctions.filter(|it| it.category == CATEGORY).map(|it| (it.seller, it.id));
    (sellers.by_key())
        .join("sales", sales.by_key(), Join::inner().unbounded())
        .map(|sale| (sale.left.1, sale.right.1))
}

const LABELS: u64 = 10_000;

/// Every bid, with its row of a table that does not change.
pub fn q13(events: &Events) -> Stream<impl Row + use<>> {
    let labels = events.flow.source("labels", Labels).read_first();
    let by_auction = Join::inner().table(|bid: &Bid| bid.auction % LABELS, |it: &Label| it.0);
    (events.bids())
        .join_table("labelled", labels, by_auction)
        .map(|it| (it.left.auction, it.left.bidder, it.left.price, it.left.at, it.right.1))
}

type Label = (u64, CompactString);

#[derive(Clone)]
struct Labels;

#[spout]
impl Labels {
    fn next_tuple(&mut self, next: &mut Position<u64>, out: &mut SpoutOut<Label>) -> Next {
        (**next..LABELS).for_each(|key| out.emit((key, key.to_string().into())));
        **next = LABELS;
        Next::Done
    }
}

#[tuple]
enum Listing {
    /// These have come before their auction.
    Awaited(Vec<Bid>),
    /// `None` if it is in another category.
    Known(Option<Arc<Auction>>),
}

/// Each bid in one category, with its auction.
///
/// An unbounded join would keep every bid. But an id has one auction, so bids need wait only for that.
pub fn q20(events: &Events) -> Stream<impl Row + use<>> {
    (events.of::<Side<Auction, Bid>>())
        .map(|event| match event {
            Side::Left(it) => Side::Left((it.id, (it.category == CATEGORY).then(|| Arc::new(it)))),
            Side::Right(bid) => Side::Right(bid),
        })
        .key_by(|(Side::Left((id, _)) | Side::Right(Bid { auction: id, .. }))| *id)
        .process("listings", |event, listing, out| match (event, listing.get()) {
            (Side::Right(_), Some(Listing::Known(None))) => {}
            (Side::Right(bid), Some(Listing::Known(Some(auction)))) => {
                out.emit((bid, auction.clone()))
            }
            (Side::Right(bid), _) => match listing.get_mut() {
                Some(Listing::Awaited(bids)) => bids.push(bid),
                _ => listing.set(Listing::Awaited(vec![bid])),
            },
            (Side::Left((_, auction)), _) => {
                if let (Some(Listing::Awaited(bids)), Some(auction)) = (listing.take(), &auction) {
                    bids.into_iter().for_each(|bid| out.emit((bid, auction.clone())));
                }
                listing.set(Listing::Known(auction));
            }
        })
}
