//! Every form that the macros accept, written as a user would, and run.

mod components;
mod errors;
mod generics;
mod helpers;
mod hygiene;
mod instances;
mod keys;
pub mod lints;
mod support;
mod tuples;
mod wiring;
