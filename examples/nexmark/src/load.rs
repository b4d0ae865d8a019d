//! Makes the events, with the generator of the `nexmark` crate.

use std::io;
use std::path::Path;

use nexmark::EventGenerator;
use nexmark::config::NexmarkConfig;
use nexmark::event::Event;

use crate::file::{AUCTION, BID, BlockWriter, PERSON};

/// 2026-01-01T23:59:30Z, so that all but the shortest loads span two days.
const START_MILLIS: u64 = 1_767_311_970_000;

/// Events to generate. Of each 50, one is a person, 3 are auctions and 46 are bids.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    /// How many.
    pub events: u64,
    /// How many there are in a second of event time. It must not be 0.
    pub rate: usize,
}

impl Load {
    /// At Nexmark's rate, of 10,000 a second.
    pub fn new(events: u64) -> Self {
        Self { events, rate: 10_000 }
    }

    /// Writes them to a file, in about 200 bytes each. One load always gives the same bytes.
    pub fn write(self, path: &Path) -> io::Result<()> {
        let (first_rate, next_rate, base_time) = (self.rate, self.rate, START_MILLIS);
        let config = NexmarkConfig { first_rate, next_rate, base_time, ..Default::default() };
        let mut blocks = BlockWriter::create(path)?;
        for (_, event) in (0..self.events).zip(EventGenerator::new(config)) {
            match event {
                Event::Person(it) => blocks.push(
                    PERSON,
                    &[it.id as u64, it.date_time],
                    &[&it.name, &it.email_address, &it.credit_card, &it.city, &it.state, &it.extra],
                ),
                Event::Auction(it) => blocks.push(
                    AUCTION,
                    &[
                        it.id as u64,
                        it.date_time,
                        it.expires,
                        it.seller as u64,
                        it.category as u64,
                        it.initial_bid as u64,
                        it.reserve as u64,
                    ],
                    &[&it.item_name, &it.description, &it.extra],
                ),
                Event::Bid(it) => blocks.push(
                    BID,
                    &[it.auction as u64, it.bidder as u64, it.price as u64, it.date_time],
                    &[&it.channel, &it.url, &it.extra],
                ),
            }?;
        }
        blocks.end_block()
    }
}
