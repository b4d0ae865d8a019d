//! Tests of the spout and the sink. Most need the broker of `servers/kafka`.

mod checkpoints;
mod commits;
mod dead_letters;
mod groups;
mod json;
mod losses;
mod outage;
mod positions;
mod settings;
mod sink;
mod support;
mod time;
mod topics;
mod transactions;
