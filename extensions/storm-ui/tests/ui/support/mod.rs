pub mod chromium;
pub mod http;
pub mod topologies;
