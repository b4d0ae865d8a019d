//! Values that are known only through serde's traits.

pub mod size;
