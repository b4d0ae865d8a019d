//! What the compiler says about programs that use the macros.

mod manifests;
mod snapshots;
