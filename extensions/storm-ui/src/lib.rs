//! A web UI, Storm's HTTP API and Prometheus metrics, served from your own binary.
//!
//! ```
//! let cluster = storm_local::LocalCluster::new();
//! let server = storm_ui::Ui::new().address("127.0.0.1:0").serve(&cluster)?;
//! println!("{}", server.url());
//! # Ok::<(), storm_ui::UiError>(())
//! ```

mod api;
mod assets;
mod audience;
mod findings;
mod health;
mod history;
mod scrape;
mod server;
mod snapshot;
mod topologies;
mod ui;
mod watched;
mod watermarks;
mod windows;
mod words;

pub use server::Server;
pub use topologies::Topologies;
pub use ui::{Ui, UiError};

/// Compiles and runs the code in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/ui.md")]
struct Manual;
