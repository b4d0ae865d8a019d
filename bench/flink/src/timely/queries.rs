//! One worker's part of each query, in the same form as on the other engines.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::path::Path;

use anyhow::Result;
use foldhash::HashMap;
use nexmark_queries::{Auction, Bid, Digest, Person};
use storm_core::Timestamp;
use storm_core::prelude::CompactString;
use storm_stream::Side;
use timely::dataflow::channels::pact::{Exchange, Pipeline};
use timely::dataflow::operators::Operator;
use timely::dataflow::operators::vec::Map;
use timely::worker::Worker;

use super::epochs::{Batches, aggregate, drive};

type Event = Side<Person, Auction>;

/// The hot sellers' ids are multiples of 100, so the low bits alone would give one worker them all.
fn route(id: u64) -> u64 {
    id.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32
}

pub fn q3(worker: &mut Worker, file: &Path) -> Result<Digest> {
    type Seller = [CompactString; 3];
    drive(worker, file, 10_000, |events| {
        let sides = events.flat_map(|event: Event| match event {
            Side::Left(it) => matches!(&*it.state, "or" | "id" | "ca")
                .then(|| (it.id, Side::Left([it.name, it.city, it.state]))),
            Side::Right(it) => (it.category == 10).then_some((it.seller, Side::Right(it.id))),
        });
        let mut held = HashMap::<u64, (Vec<Seller>, Vec<u64>)>::default();
        let by_person = Exchange::new(|it: &(u64, Side<Seller, u64>)| route(it.0));
        sides.unary::<Batches<(Seller, u64)>, _, _, _>(by_person, "Join", |_, _| {
            move |input, output| {
                input.for_each_stamp(|stamp, batches| {
                    let mut session = output.session(&stamp);
                    for (person, side) in batches.flat_map(|batch| batch.drain(..)) {
                        let (sellers, auctions) = held.entry(person).or_default();
                        match side {
                            Side::Left(seller) => {
                                auctions.iter().for_each(|&id| session.give((seller.clone(), id)));
                                sellers.push(seller);
                            }
                            Side::Right(id) => {
                                sellers.iter().for_each(|it| session.give((it.clone(), id)));
                                auctions.push(id);
                            }
                        }
                    }
                });
            }
        })
    })
}

pub fn q5(worker: &mut Worker, file: &Path) -> Result<Digest> {
    const PANES: u64 = 5;
    type Counts = HashMap<u64, u64>;
    drive(worker, file, 2_000, |bids| {
        let count = |counts: &mut Counts, bid: Bid| *counts.entry(bid.auction).or_default() += 1;
        let parts = aggregate(bids, Pipeline, 0, count, |_, counts, out| out.extend(counts));

        // The window's totals gain each new pane and lose the oldest.
        let (mut panes, mut totals) = (VecDeque::<Counts>::new(), Counts::default());
        let leaders = aggregate(
            parts,
            Exchange::new(|&(auction, _): &(u64, u64)| route(auction)),
            PANES - 1,
            |pane: &mut Counts, (auction, count)| *pane.entry(auction).or_default() += count,
            move |_, pane, out| {
                pane.iter().for_each(|(&id, count)| *totals.entry(id).or_default() += count);
                panes.push_back(pane);
                totals.iter().for_each(|(&id, &count)| keep_top(out, (id, count), |it| it.1));
                let oldest = (panes.len() as u64 == PANES).then(|| panes.pop_front()).flatten();
                for (id, count) in oldest.into_iter().flatten() {
                    let Entry::Occupied(mut total) = totals.entry(id) else { continue };
                    *total.get_mut() -= count;
                    if *total.get() == 0 {
                        total.remove();
                    }
                }
            },
        );

        let add = |top: &mut Vec<(u64, u64)>, leader| keep_top(top, leader, |it| it.1);
        aggregate(leaders, Exchange::new(|_| 0), 0, add, |epoch, top, out| {
            let start = Timestamp::from_millis((epoch + 1 - PANES) as i64 * 2_000);
            out.extend(top.into_iter().map(|leader| (start, leader)));
        })
    })
}

pub fn q7(worker: &mut Worker, file: &Path) -> Result<Digest> {
    drive(worker, file, 10_000, |bids| {
        let add = |top: &mut Vec<Bid>, bid| keep_top(top, bid, |bid| bid.price);
        let leaders = aggregate(bids, Pipeline, 0, add, |_, top, out| out.extend(top));
        aggregate(leaders, Exchange::new(|_| 0), 0, add, |_, top, out| {
            out.extend(
                top.into_iter().map(|it| (it.auction, it.bidder, it.price, it.at, it.extra)),
            );
        })
    })
}

pub fn q8(worker: &mut Worker, file: &Path) -> Result<Digest> {
    type Name = Option<CompactString>;
    drive(worker, file, 10_000, |events| {
        let activities = events.map(|event: Event| match event {
            Side::Left(person) => (person.id, Some(person.name)),
            Side::Right(auction) => (auction.seller, None),
        });
        aggregate(
            activities,
            Exchange::new(|it: &(u64, Name)| route(it.0)),
            0,
            |people: &mut HashMap<u64, (Name, bool)>, (person, new)| {
                let (name, has_sold) = people.entry(person).or_default();
                if new.is_some() { *name = new } else { *has_sold = true }
            },
            |epoch, people, out| {
                let start = Timestamp::from_millis(epoch as i64 * 10_000);
                let sellers = people.into_iter().filter(|(_, (_, has_sold))| *has_sold);
                out.extend(sellers.filter_map(|(id, (name, _))| Some((id, name?, start))));
            },
        )
    })
}

/// Keeps all that tie for the greatest rank.
fn keep_top<T>(top: &mut Vec<T>, record: T, rank: impl Fn(&T) -> u64) {
    match top.first().map(&rank) {
        Some(best) if rank(&record) < best => return,
        Some(best) if rank(&record) > best => top.clear(),
        _ => {}
    }
    top.push(record);
}
