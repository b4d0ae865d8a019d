//! Answers that take one bid at a time.

use super::scan::Rows;
use crate::event::Bid;

pub fn transform(query: u8, bid: &Bid, rows: &mut impl Rows) {
    let Bid { auction, bidder, price, at, channel, url, extra } = bid;
    let (hour, minute) = (at.millis() % 86_400_000 / 3_600_000, at.millis() % 3_600_000 / 60_000);
    let euros = price * 908;
    match query {
        0 => rows.put((auction, bidder, price, at, extra)),
        1 => rows.put((auction, bidder, euros, at, extra)),
        2 if auction % 123 == 0 => rows.put((auction, price)),
        10 => rows.put((format!("{:.10}/{hour:02}/{minute:02}", at.to_string()), bid)),
        13 => rows.put((auction, bidder, price, at, (auction % 10_000).to_string())),
        14 if euros > 1_000_000 * 1_000 && euros < 50_000_000 * 1_000 => {
            let time_of_day = match hour {
                7 | 19 => "other",
                _ if hour > 7 && hour < 19 => "day",
                _ => "night",
            };
            let count = extra.matches('c').count() as u64;
            rows.put((auction, bidder, euros, time_of_day, at, extra, count));
        }
        21 => {
            let id = match (&*channel.to_lowercase(), url.split_once("&channel_id=")) {
                ("apple", _) => "0",
                ("google", _) => "1",
                ("facebook", _) => "2",
                ("baidu", _) => "3",
                (_, Some((_, id))) => id,
                (_, None) => return,
            };
            rows.put((auction, bidder, price, channel, id));
        }
        22 => {
            let parts = Vec::from_iter(url.split('/'));
            rows.put((auction, bidder, price, channel, parts[3], parts[4], parts[5]));
        }
        _ => {}
    }
}
