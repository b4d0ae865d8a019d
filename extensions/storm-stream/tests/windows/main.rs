//! Windows, through their bolts.

mod aggregates;
mod calendar;
mod clock;
mod costs;
mod model;
mod properties;
mod reference;
mod refusals;
mod script;
#[path = "../support/mod.rs"]
mod support;
mod upgrades;
mod wiring;
