//! The public interface of `storm-core`, a module for each subject.

mod by_hand;
mod checks;
mod codec;
mod config;
mod declarations;
mod everyday_keys;
mod faults;
mod keys;
