//! The queries. Each gives a stream of rows, and sends through a shuffle only the columns that it needs.

pub mod joins;
pub mod rankings;
pub mod statistics;
pub mod transforms;
pub mod windows;
pub mod winners;
