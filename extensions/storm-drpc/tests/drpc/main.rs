//! DRPC through its public API. `.ci/cluster` also runs the test that needs Storm's own client.

mod calls;
mod random;
mod served;
mod support;
