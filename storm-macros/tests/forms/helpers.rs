//! Ordinary methods are not taken for misspelt lifecycle methods.

use std::io;

use storm_core::prelude::*;
use storm_macros::bolt;

use crate::support::through;

#[derive(Clone, Default)]
struct Sum {
    total: u8,
}

#[bolt]
impl Sum {
    const LIMIT: u8 = 100;

    fn new() -> Self {
        let mut sum = Self::default();
        sum.prepared();
        sum
    }

    fn execute(&mut self, input: u8, out: &mut Out<u8>) {
        self.total += input;
        self.flush_all(out);
        Self::clean_up(self);
    }

    fn flush_all(&mut self, out: &mut Out<u8>) {
        out.emit(self.total.min(Self::LIMIT));
    }

    fn prepared(&mut self) {}

    fn clean_up(&mut self) {}

    fn finished(&self) -> bool {
        self.total > 0
    }

    fn open(&self) -> io::Result<u8> {
        Ok(self.total)
    }

    fn pick(&mut self) {}

    fn reset(&mut self) {
        self.total = 0;
    }
}

#[test]
fn helpers_stand_in_the_block() {
    let mut sum = Sum::new();
    sum.pick();
    sum.reset();
    assert!(!sum.finished() && sum.open().is_ok());
    assert_eq!(through!([1, 2], sum), [1, 3]);
}
