//! Tests of the sink. Most need the server of `servers/postgres`.

mod outage;
mod start;
mod support;
mod writing;
