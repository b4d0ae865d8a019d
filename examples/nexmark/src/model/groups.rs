//! Answers that put the bids in groups.

use std::hash::Hash;
use std::io;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use storm_core::Timestamp;

use super::scan::{Rows, each};
use crate::event::Bid;

const DAY: u64 = 86_400_000;

pub fn hottest(file: &Path, rows: &mut impl Rows) -> io::Result<()> {
    let mut windows = HashMap::<i64, HashMap<u64, u64>>::default();
    each(file, |bid: Bid| {
        for back in 0..5 {
            let start = (bid.at.millis() / 2_000 - back) * 2_000;
            *windows.entry(start).or_default().entry(bid.auction).or_default() += 1;
        }
    })?;
    for (start, counts) in windows {
        let most = counts.values().max();
        for (auction, count) in counts.iter().filter(|&(_, count)| Some(count) == most) {
            rows.put((Timestamp::from_millis(start), auction, count));
        }
    }
    Ok(())
}

pub fn highest(file: &Path, rows: &mut impl Rows) -> io::Result<()> {
    let prices = group(file, |bid| (bid.at.millis() / 10_000, bid.price))?;
    let most =
        HashMap::from_iter(prices.into_iter().map(|(key, all)| (key, all.into_iter().max())));
    each(file, |bid: Bid| {
        if most[&(bid.at.millis() / 10_000)] == Some(bid.price) {
            rows.put((bid.auction, bid.bidder, bid.price, bid.at, bid.extra));
        }
    })
}

pub fn sessions(file: &Path, rows: &mut impl Rows) -> io::Result<()> {
    for (bidder, times) in group(file, |bid| (bid.bidder, bid.at.millis()))? {
        for session in times.chunk_by(|earlier, later| later - earlier <= 10_000) {
            let bounds = [session[0], session[session.len() - 1] + 10_000];
            rows.put((bidder, session.len() as u64, bounds.map(Timestamp::from_millis)));
        }
    }
    Ok(())
}

pub fn bidder_totals(file: &Path, rows: &mut impl Rows) -> io::Result<()> {
    for (bidder, bids) in group(file, |bid| (bid.bidder, ()))? {
        rows.put((bidder, bids.len() as u64));
    }
    Ok(())
}

pub fn reach(file: &Path, is_by_channel: bool, rows: &mut impl Rows) -> io::Result<()> {
    let groups = group(file, |bid| {
        let millis = bid.at.millis() as u64;
        let key = (is_by_channel.then_some(bid.channel), millis / DAY);
        (key, [bid.price, bid.bidder, bid.auction, millis % DAY / 60_000])
    })?;
    for ((channel, day), bids) in groups {
        let in_band = |band: Band| bids.iter().filter(move |bid| band(bid[0]));
        let distinct = |column: usize| {
            BANDS.map(|it| HashSet::from_iter(in_band(it).map(|bid| bid[column])).len() as u64)
        };
        let counts = [BANDS.map(|band| in_band(band).count() as u64), distinct(1), distinct(2)];
        match channel {
            Some(channel) => rows.put((channel, day, bids[bids.len() - 1][3], counts)),
            None => rows.put((day, counts)),
        }
    }
    Ok(())
}

pub fn prices(file: &Path, rows: &mut impl Rows) -> io::Result<()> {
    let groups = group(file, |bid| ((bid.auction, bid.at.millis() as u64 / DAY), bid.price))?;
    for (key, mut prices) in groups {
        prices.sort_unstable();
        let counts = BANDS.map(|band| prices.iter().filter(|&&price| band(price)).count() as u64);
        let (sum, max) = (prices.iter().sum::<u64>(), prices[prices.len() - 1]);
        rows.put((key, counts, prices[0], max, sum / prices.len() as u64, sum));
    }
    Ok(())
}

pub fn last_bids(file: &Path, rows: &mut impl Rows) -> io::Result<()> {
    let mut last = HashMap::<(u64, u64), Bid>::default();
    each(file, |bid: Bid| {
        let is_later = last.get(&(bid.auction, bid.bidder)).is_none_or(|old| {
            (bid.at, bid.price, &bid.extra, &bid.url, &bid.channel)
                > (old.at, old.price, &old.extra, &old.url, &old.channel)
        });
        if is_later {
            last.insert((bid.auction, bid.bidder), bid);
        }
    })?;
    last.into_values().for_each(|bid| rows.put(bid));
    Ok(())
}

pub fn top_tens(file: &Path, rows: &mut impl Rows) -> io::Result<()> {
    let mut tops = HashMap::<u64, Vec<_>>::default();
    each(file, |bid: Bid| {
        let top = tops.entry(bid.auction).or_default();
        top.push((u64::MAX - bid.price, bid.at, bid.bidder, bid.extra, bid.url, bid.channel));
        top.sort();
        top.truncate(10);
    })?;
    for (auction, top) in tops {
        for (rank, (below_max, at, bidder, extra, url, channel)) in (1..).zip(top) {
            rows.put(([auction, rank, bidder, u64::MAX - below_max], at, channel, url, extra));
        }
    }
    Ok(())
}

type Band = fn(u64) -> bool;

/// The first has every price.
const BANDS: [Band; 4] = [
    |_| true,
    |price| price < 10_000,
    |price| (10_000..1_000_000).contains(&price),
    |price| price >= 1_000_000,
];

/// Each key's values are in order of time.
fn group<K: Hash + Eq, V>(
    file: &Path,
    pair: impl Fn(Bid) -> (K, V),
) -> io::Result<HashMap<K, Vec<V>>> {
    let mut groups = HashMap::<K, Vec<V>>::default();
    each(file, |bid| {
        let (key, value) = pair(bid);
        groups.entry(key).or_default().push(value);
    })?;
    Ok(groups)
}
