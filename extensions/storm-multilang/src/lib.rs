//! Apache Storm's multilang protocol.

#[doc(hidden)]
pub mod wire;
