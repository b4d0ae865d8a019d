//! Answers that match auctions with people or bids.

use std::io;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use storm_core::Timestamp;

use super::scan::{Rows, each};
use crate::event::{Auction, Bid, Person};

pub fn local_sellers(file: &Path, rows: &mut impl Rows) -> io::Result<()> {
    let mut people = HashMap::default();
    each(file, |person: Person| _ = people.insert(person.id, person))?;
    each(file, |auction: Auction| {
        if let Some(seller) = people.get(&auction.seller)
            && auction.category == 10
            && ["or", "id", "ca"].contains(&seller.state.as_str())
        {
            rows.put((&seller.name, &seller.city, &seller.state, auction.id));
        }
    })
}

pub fn new_sellers(file: &Path, rows: &mut impl Rows) -> io::Result<()> {
    let mut sales = HashSet::default();
    each(file, |it: Auction| _ = sales.insert((it.seller, it.at.millis() / 10_000)))?;
    each(file, |person: Person| {
        let window = person.at.millis() / 10_000;
        if sales.contains(&(person.id, window)) {
            rows.put((person.id, person.name, Timestamp::from_millis(window * 10_000)));
        }
    })
}

pub fn expanded_bids(file: &Path, rows: &mut impl Rows) -> io::Result<()> {
    let mut auctions = HashMap::default();
    each(file, |auction: Auction| _ = auctions.insert(auction.id, auction))?;
    each(file, |bid: Bid| match auctions.get(&bid.auction) {
        Some(auction) if auction.category == 10 => rows.put((bid, auction)),
        _ => {}
    })
}

pub fn winning_bids(file: &Path, rows: &mut impl Rows) -> io::Result<()> {
    for (auction, bid) in sales(file)? {
        rows.put((auction, bid.bidder, bid.price, bid.at, bid.extra));
    }
    Ok(())
}

pub fn category_means(file: &Path, rows: &mut impl Rows) -> io::Result<()> {
    means(file, |auction| auction.category, usize::MAX, rows)
}

pub fn seller_means(file: &Path, rows: &mut impl Rows) -> io::Result<()> {
    means(file, |auction| auction.seller, 10, rows)
}

/// Of the prices of so many of each key's last sales.
fn means(
    file: &Path,
    key: fn(&Auction) -> u64,
    most: usize,
    rows: &mut impl Rows,
) -> io::Result<()> {
    let mut prices = HashMap::<u64, Vec<u64>>::default();
    for (auction, bid) in sales(file)? {
        prices.entry(key(&auction)).or_default().push(bid.price);
    }
    for (key, prices) in prices {
        let last = &prices[prices.len().saturating_sub(most)..];
        rows.put((key, last.iter().sum::<u64>() / last.len() as u64));
    }
    Ok(())
}

/// In the order in which they close.
fn sales(file: &Path) -> io::Result<Vec<(Auction, Bid)>> {
    let mut auctions = HashMap::<u64, (Auction, Option<Bid>)>::default();
    each(file, |auction: Auction| _ = auctions.insert(auction.id, (auction, None)))?;
    each(file, |bid: Bid| {
        let Some((auction, best)) = auctions.get_mut(&bid.auction) else { return };
        let is_better = match best {
            None => true,
            Some(best) if best.price != bid.price => bid.price > best.price,
            Some(best) => (bid.at, bid.bidder, &bid.extra) < (best.at, best.bidder, &best.extra),
        };
        if is_better && bid.at >= auction.at && bid.at <= auction.expires {
            *best = Some(bid);
        }
    })?;
    let mut sales = Vec::from_iter(auctions.into_values().filter_map(|(it, bid)| Some((it, bid?))));
    sales.sort_by_key(|(auction, _)| (auction.expires, auction.id));
    Ok(sales)
}
