//! Tests of the sink and the lookup. Most need the server of `servers/postgres`.

mod exactly_once;
mod lookup;
mod outage;
mod proxy;
mod replay;
mod schemas;
mod secrets;
mod start;
mod support;
mod values;
mod writing;
