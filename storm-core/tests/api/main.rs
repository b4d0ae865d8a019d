//! The public interface of `storm-core`, a module for each subject.

mod by_hand;
mod checks;
mod codec;
mod config;
mod declarations;
mod everyday_keys;
mod faults;
mod json;
mod keys;
mod secrets;
mod timestamps;

use proptest::test_runner::{Config, RngSeed};

/// Makes a property test try the same cases on every run.
fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
