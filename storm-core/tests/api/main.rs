//! The public interface of `storm-core`, a module for each subject.

mod by_hand;
mod checks;
mod config;
mod declarations;
mod faults;
mod keys;
