//! Each query's answer, from plain loops over the whole file. It shares no logic with the queries.
//!
//! Where rows replace one another, it gives only the last of each key. For q10 it gives each bid after
//! its folder, and for q12, whose windows depend on timing, each bidder with a total.

mod auctions;
mod bids;
mod groups;
mod scan;

use std::io;
use std::path::Path;

use self::scan::{Rows, each};
use crate::catalog::Query;
use crate::digest::{Digest, Digests};

/// The digest of the answer. `sample` is as for [`Digests::new`].
pub fn digest(query: Query, file: &Path, sample: u64) -> io::Result<Digest> {
    let digests = Digests::new(sample);
    answer(query, file, &mut digests.tally(query.upsert()))?;
    Ok(digests.total())
}

/// The [lines](crate::Row::line) of the answer, in no order.
pub fn lines(query: Query, file: &Path) -> io::Result<Vec<String>> {
    let mut lines = Vec::new();
    answer(query, file, &mut lines)?;
    Ok(lines)
}

fn answer(query: Query, file: &Path, rows: &mut impl Rows) -> io::Result<()> {
    match query.number() {
        3 => auctions::local_sellers(file, rows),
        4 => auctions::category_means(file, rows),
        5 => groups::hottest(file, rows),
        6 => auctions::seller_means(file, rows),
        7 => groups::highest(file, rows),
        8 => auctions::new_sellers(file, rows),
        9 => auctions::winning_bids(file, rows),
        11 => groups::sessions(file, rows),
        12 => groups::bidder_totals(file, rows),
        15 => groups::reach(file, false, rows),
        16 => groups::reach(file, true, rows),
        17 => groups::prices(file, rows),
        18 => groups::last_bids(file, rows),
        19 => groups::top_tens(file, rows),
        20 => auctions::expanded_bids(file, rows),
        number => each(file, |bid| bids::transform(number, &bid, rows)),
    }
}
