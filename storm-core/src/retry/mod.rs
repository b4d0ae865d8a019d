//! How often and how soon failed work is tried again, and what is left when that ends.

pub mod back_off;
pub mod letter;
pub mod policy;
