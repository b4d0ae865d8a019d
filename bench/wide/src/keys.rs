//! The types of key.

use serde::{Deserialize, Serialize};
use storm_bench_state::events::EventKey;
use storm_macros::tuple;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Keys {
    Numbers,
    Hot,
    Text,
    Wide,
}

/// Nine events in ten have the same one.
#[tuple(key)]
#[derive(PartialEq, Eq, Hash)]
pub struct Hot(u64);

impl EventKey for Hot {
    fn from_number(number: u64) -> Self {
        Self(if number.is_multiple_of(10) { number } else { 0 })
    }

    fn number(&self) -> u64 {
        self.0
    }
}

/// 64 bytes, which differ only in their last part.
#[tuple(key)]
#[derive(PartialEq, Eq, Hash)]
pub struct Wide([u64; 7], u64);

impl EventKey for Wide {
    fn from_number(number: u64) -> Self {
        Self([u64::MAX; 7], number)
    }

    fn number(&self) -> u64 {
        self.1
    }
}
