pub mod chromium;
pub mod http;
pub mod proxy;
pub mod topologies;
pub mod troubles;
