//! What a closure that builds a component may return.

use std::fmt::Display;

use super::handles::{BoltNode, SpoutNode};
use crate::{Bolt, Fault, Spout};

/// A component of type `C`, or a `Result` of one.
#[diagnostic::on_unimplemented(
    message = "this closure returns `{Self}`, which is not the kind of component declared",
    label = "builds the wrong type",
    note = "return a `#[spout]` or `#[bolt]` type to match the declaration, or a `Result` of one"
)]
pub trait Built<C, Role> {
    /// The component, or why it could not be built.
    fn built(self) -> Result<C, Fault>;
}

#[diagnostic::do_not_recommend]
impl<B: Bolt> Built<B, BoltNode<()>> for B {
    fn built(self) -> Result<B, Fault> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl<S: Spout<Id>, Id: Send + 'static> Built<S, SpoutNode<Id>> for S {
    fn built(self) -> Result<S, Fault> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl<C, Role, E: Display + 'static> Built<C, Role> for Result<C, E> {
    fn built(self) -> Result<C, Fault> {
        self.map_err(|error| Fault::from_any(&error))
    }
}
