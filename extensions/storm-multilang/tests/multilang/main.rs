//! The protocol, in both directions.

mod wire;
