//! The ways of driving a component, of which the compiler chooses one.

/// The mode of a component whose `next_tuple` or `execute` is a plain function.
pub enum Blocking {}

/// The mode of a component whose `next_tuple` or `execute` is async.
pub enum Async {}

/// The mode of a blocking bolt that takes state.
pub enum Stateful {}
