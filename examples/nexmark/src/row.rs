//! Results as rows of columns, so that one sink can print or check those of any query.

use std::fmt::Write;
use std::sync::Arc;

use storm_core::prelude::*;

use crate::event::{Auction, Bid};

/// One value of a row.
#[derive(Clone, Copy, Debug)]
pub enum Column<'a> {
    /// An id, a count or a price.
    Number(u64),
    /// A time.
    Time(Timestamp),
    /// A text.
    Text(&'a str),
}

/// A result. A tuple or an array of rows has the columns of each in turn.
pub trait Row {
    /// Shows its columns, from the left.
    fn each_column(&self, visit: &mut impl FnMut(Column<'_>));

    /// Its columns, with tabs between them.
    fn line(&self) -> String {
        let mut line = String::new();
        self.each_column(&mut |column| {
            _ = match column {
                Column::Number(number) => write!(line, "{number}\t"),
                Column::Time(time) => write!(line, "{time}\t"),
                Column::Text(text) => write!(line, "{text}\t"),
            }
        });
        line.pop();
        line
    }
}

macro_rules! rows {
    ($([$($generics:tt)*] $type:ty: |$row:pat_param, $visit:ident| $body:expr;)*) => {$(
        impl<$($generics)*> Row for $type {
            #[inline]
            fn each_column(&self, $visit: &mut impl FnMut(Column<'_>)) {
                let $row = self;
                $body
            }
        }
    )*};
}

rows! {
    [] u64: |&number, visit| visit(Column::Number(number));
    [] Timestamp: |&time, visit| visit(Column::Time(time));
    [] str: |text, visit| visit(Column::Text(text));
    [] String: |text, visit| visit(Column::Text(text));
    [] Box<str>: |text, visit| visit(Column::Text(text));
    [] CompactString: |text, visit| visit(Column::Text(text));
    [R: Row + ?Sized] &R: |row, visit| R::each_column(row, visit);
    [R: Row] Arc<R>: |row, visit| R::each_column(row, visit);
    [R: Row, const N: usize] [R; N]: |rows, visit| rows.iter().for_each(|it| it.each_column(visit));
    [] Bid: |Bid { auction, bidder, price, at, channel, url, extra }, visit| {
        (auction, bidder, price, at, channel, url, extra).each_column(visit)
    };
    [] Auction: |it, visit| {
        let numbers = [it.seller, it.category, it.initial_bid, it.reserve];
        (it.id, it.at, it.expires, numbers, &it.item, &it.description, &it.extra).each_column(visit)
    };
}

macro_rules! tuples {
    ($($($part:ident $at:tt)*;)*) => {
        rows!($([$($part: Row),*] ($($part),*): |row, visit| { $(row.$at.each_column(visit);)* };)*);
    };
}

tuples! {
    A 0 B 1;
    A 0 B 1 C 2;
    A 0 B 1 C 2 D 3;
    A 0 B 1 C 2 D 3 E 4;
    A 0 B 1 C 2 D 3 E 4 F 5;
    A 0 B 1 C 2 D 3 E 4 F 5 G 6;
}
