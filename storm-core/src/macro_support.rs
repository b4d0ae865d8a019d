//! What generated code calls. Not a public interface.

use std::any::Any;
use std::error::Error;
use std::fmt::{Debug, Display};

pub use serde;

pub use crate::engine::mode::{Accepts, Built};
pub use crate::output::TypedOutput;
use crate::{Fault, Field, FieldSpec, Key, Next};

#[diagnostic::on_unimplemented(
    message = "this method must return nothing or `Result<(), E>`, not `{Self}`",
    label = "wrong return type",
    note = "the error type can be anything that implements `Display`"
)]
pub trait ReturnsUnit {
    type Error;
    fn into_result(self) -> Result<(), Self::Error>;
}

#[diagnostic::do_not_recommend]
impl ReturnsUnit for () {
    type Error = Fault;

    #[inline]
    fn into_result(self) -> Result<(), Fault> {
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl<E: Display + 'static> ReturnsUnit for Result<(), E> {
    type Error = E;

    #[inline]
    fn into_result(self) -> Self {
        self
    }
}

#[diagnostic::on_unimplemented(
    message = "`next_tuple` must return `Next` or `Result<Next, E>`, not `{Self}`",
    label = "wrong return type",
    note = "the error type can be anything that implements `Display`"
)]
pub trait ReturnsNext {
    type Error;
    fn into_result(self) -> Result<Next, Self::Error>;
}

#[diagnostic::do_not_recommend]
impl ReturnsNext for Next {
    type Error = Fault;

    #[inline]
    fn into_result(self) -> Result<Next, Fault> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl<E: Display + 'static> ReturnsNext for Result<Next, E> {
    type Error = E;

    #[inline]
    fn into_result(self) -> Self {
        self
    }
}

/// `(&&Probe(&value)).method()` resolves to the impl on `&Probe` if its bounds hold, and otherwise
/// to the one on `Probe`.
pub struct Probe<'a, V>(pub &'a V);

pub trait ErrorWithSources {
    fn fault(&self) -> Fault;
}

impl<E: Error> ErrorWithSources for &Probe<'_, E> {
    fn fault(&self) -> Fault {
        Fault::from_chain(self.0)
    }
}

pub trait OtherError {
    fn fault(&self) -> Fault;
}

impl<E: Display + 'static> OtherError for Probe<'_, E> {
    fn fault(&self) -> Fault {
        let any: &dyn Any = self.0;
        if let Some(fault) = any.downcast_ref::<Fault>() {
            fault.clone()
        } else if let Some(error) = any.downcast_ref::<Box<dyn Error>>() {
            Fault::from_chain(&**error)
        } else if let Some(error) = any.downcast_ref::<Box<dyn Error + Send + Sync>>() {
            Fault::from_chain(&**error)
        } else {
            Fault::new(self.0)
        }
    }
}

pub trait KeyField<'a> {
    fn to_field(&self, spec: &'static FieldSpec) -> Field<'a>;
}

impl<'a, V: Any + Debug + Key> KeyField<'a> for &Probe<'a, V> {
    fn to_field(&self, spec: &'static FieldSpec) -> Field<'a> {
        Field::key(spec, self.0)
    }
}

pub trait OtherField<'a> {
    fn to_field(&self, spec: &'static FieldSpec) -> Field<'a>;
}

impl<'a, V: Any + Debug> OtherField<'a> for Probe<'a, V> {
    fn to_field(&self, spec: &'static FieldSpec) -> Field<'a> {
        Field::new(spec, self.0)
    }
}
