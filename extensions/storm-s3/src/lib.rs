//! Keeps a topology's checkpoints in Amazon S3, or in any server like it that has conditional writes.
//!
//! ```no_run
//! use storm_core::Config;
//! use storm_local::Checkpoints;
//! use storm_s3::S3Store;
//!
//! let store = S3Store::from_env("s3://my-bucket/totals")?;
//! let config = Config::default().checkpoints(Checkpoints::store(store));
//! # Ok::<(), storm_s3::SetupError>(())
//! ```

mod faults;
mod setup;
mod store;

pub use setup::SetupError;
pub use store::S3Store;
