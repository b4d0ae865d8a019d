//! What generated code calls. Not a public interface.

pub mod fields;
pub mod state;

use std::any::Any;
use std::error::Error;
use std::fmt::{Debug, Display};

pub use serde;

pub use crate::builder::built::Built;
use crate::topology::{BoltNode, Options, SpoutNode};
pub use crate::{Accepts, TypedOutput};
use crate::{Bolt, Context, Fault, Field, FieldSpec, Key, Next, Spout, TopologyBuilder, Tuple};

/// `T`, once `Known` is. If `Known` is an associated type of a trait that is not implemented, it
/// never will be, and the compiler keeps quiet about all that follows from that first error.
pub type Provided<Known, T> = <Known as Then<T>>::Type;

pub trait Then<T> {
    type Type;
}

impl<Known, T> Then<T> for Known {
    type Type = T;
}

/// `Itself` stops the compiler from suggesting a reference, which is `Clone` but no component.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `Clone`, but each task needs its own",
    label = "cloned for each task",
    note = "put `#[derive(Clone)]` on `{Self}`, or build one per task with a closure: `|ctx| ..`"
)]
pub trait OnePerTask<Itself>: Clone {}

#[diagnostic::do_not_recommend]
impl<C: Clone> OnePerTask<C> for C {}

/// Lets an instance through only if it is a spout.
pub fn spout<S: Spout<Id>, Id: Send + 'static>(spout: S) -> Provided<S::Mode, S> {
    spout
}

/// Lets an instance through only if it is a bolt.
pub fn bolt<B: Bolt>(bolt: B) -> Provided<B::Mode, B> {
    bolt
}

pub fn add_spout<S: Spout<Id> + OnePerTask<S>, Id: Send + 'static>(
    builder: &mut TopologyBuilder,
    name: &str,
    options: Options,
    spout: S,
) -> SpoutNode<S::Outputs> {
    builder.spout(name, options, spout)
}

pub fn add_bolt<B: Bolt + OnePerTask<B>>(
    builder: &mut TopologyBuilder,
    name: &str,
    options: Options,
    bolt: B,
) -> BoltNode<B> {
    builder.bolt(name, options, bolt)
}

pub fn add_spout_with<S: Spout<Id>, Id: Send + 'static, R: Built<S, SpoutNode<Id>>>(
    builder: &mut TopologyBuilder,
    name: &str,
    options: Options,
    build: impl FnMut(&Context) -> R + Send + 'static,
) -> SpoutNode<S::Outputs> {
    builder.spout_with(name, options, build)
}

pub fn add_bolt_with<B: Bolt, R: Built<B, BoltNode<()>>>(
    builder: &mut TopologyBuilder,
    name: &str,
    options: Options,
    build: impl FnMut(&Context) -> R + Send + 'static,
) -> BoltNode<Provided<B::Mode, B>> {
    builder.bolt_with(name, options, build)
}

pub const fn all(conditions: &[bool]) -> bool {
    match conditions {
        [] => true,
        [first, rest @ ..] => *first && all(rest),
    }
}

pub const fn is_tuple<T: Tuple>() -> bool {
    true
}

/// `T`, provided that the constant compiles. If it does not, this is an erroneous type, about which
/// the compiler says nothing more.
pub type Checked<T, const PASSED: bool> = <Check<PASSED> as Guards<T>>::Type;

pub struct Check<const PASSED: bool>;

pub trait Guards<T> {
    type Type;
}

impl<T> Guards<T> for Check<true> {
    type Type = T;
}

#[diagnostic::on_unimplemented(
    message = "this spout's message ids are `{Id}`, not `{Self}`",
    label = "should be `{Id}`",
    note = "the type of the ids is the `Id` of `SpoutOut<T, Id>`, and `()` if that is left out"
)]
pub trait SameId<Id> {
    fn same(id: Id) -> Self;
}

#[diagnostic::do_not_recommend]
impl<Id> SameId<Id> for Id {
    #[inline]
    fn same(id: Id) -> Id {
        id
    }
}

#[diagnostic::on_unimplemented(
    message = "this stream is `{First}` in another method, but `{Self}` here",
    label = "should be `{First}`",
    note = "parameters with one name are one stream; rename this one to make it another"
)]
pub trait SameStream<First> {
    fn same(stream: &mut First) -> &mut Self;
}

#[diagnostic::do_not_recommend]
impl<O> SameStream<O> for O {
    #[inline]
    fn same(stream: &mut O) -> &mut O {
        stream
    }
}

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
impl<E> ReturnsUnit for Result<(), E> {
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
impl<E> ReturnsNext for Result<Next, E> {
    type Error = E;

    #[inline]
    fn into_result(self) -> Self {
        self
    }
}

/// `(&&Probe(&value)).method()` resolves to the impl on `&Probe` if its bounds hold, and otherwise
/// to the one on `Probe`. Each further `&` adds a choice before those.
pub struct Probe<'a, V>(pub &'a V);

pub trait ErrorWithSources {
    fn fault(&self) -> Fault;
}

impl<E: Error> ErrorWithSources for &Probe<'_, E> {
    fn fault(&self) -> Fault {
        Fault::from_chain(self.0)
    }
}

/// `-> Result<(), &str>` borrows from the component, so it is not `'static`.
pub trait BorrowedError {
    fn fault(&self) -> Fault;
}

impl BorrowedError for &&Probe<'_, &str> {
    fn fault(&self) -> Fault {
        Fault::new(self.0)
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an error, because it does not implement `Display`",
    label = "its error could not be logged",
    note = "implement `Display` for it, or return an error such as `Fault` or `String`"
)]
pub trait Loggable: Display + 'static {}

#[diagnostic::do_not_recommend]
impl<E: Display + 'static> Loggable for E {}

pub trait OtherError<E> {
    fn fault(&self) -> Fault
    where
        E: Loggable;
}

impl<E> OtherError<E> for Probe<'_, E> {
    fn fault(&self) -> Fault
    where
        E: Loggable,
    {
        Fault::from_any(self.0)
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
