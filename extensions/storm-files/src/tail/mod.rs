//! Keeps to files as they grow, move, and come and go.
//!
//! Each file that has been seen is a [`Tail`](file::Tail), which lasts as long as the file or a copy
//! of it does. A *survey* brings them all up to date, in three steps:
//!
//! 1. [`relocate`] finds each known file again: where it was, by its inode, or by its content.
//! 2. [`discover`] takes up the files that none of them has turned out to be.
//! 3. [`losses`] decides, of each file that was not found, whether lines have gone with it.
//!    [`gaps`] looks for files that were never seen.
//!
//! Between surveys, [`Tails`] reads each file as far as the last survey saw it. A restart is nothing
//! special: the stored positions become tails, and the first survey finds what has become of them.
//!
//! With event time, [`order`] says which file is read next, and [`holds`] which are waited for.

mod by_content;
mod copies;
mod discover;
mod errors;
mod examine;
mod file;
mod files;
mod gaps;
mod holds;
mod inputs;
mod losses;
mod order;
mod relocate;
mod source;
mod survey;

pub use source::Tails;
