//! What `#[tuple]` calls to pick each field's form, and to use it.

use std::fmt::Display;
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Tuple;
use crate::codec::Error;
use crate::codec::containers::Container;
pub use crate::codec::decoder::{Decoder, out_of_range};
pub use crate::codec::encoder::Encoder;
use crate::codec::foreign::Foreign;
pub use crate::codec::foreign::With;
pub use crate::codec::foreign::redacted::{note_redacted, serialize_redacted};
pub use crate::codec::form::Form;
pub use crate::codec::history::History;
use crate::codec::proxy::ByProxy;
use crate::codec::schema::{Definitions, Field};
use crate::codec::{Proxy, schema_of};
use crate::tuple::Own;

/// Brings the traits that `(&&&&pick).form()` chooses among into scope, and no names.
pub mod choices {
    pub use super::{
        AsContainer as _, AsForeign as _, AsOwn as _, AsProxy as _, AsResult as _, Otherwise as _,
        Unaltered as _,
    };
}

/// The forms that a `T` might have. `(&&&&pick).form()` is the first that suits it.
pub struct Pick<T: ?Sized, Parts, Last> {
    parts: Parts,
    foreign: Foreign,
    last: Last,
    of: PhantomData<T>,
}

/// `parts` are the forms of its type arguments, and `last` is for when nothing else suits it.
#[inline(always)]
pub fn pick<T: ?Sized, P, L>(parts: P, is_altered: bool, last: L) -> Pick<T, P, L> {
    Pick { parts, foreign: Foreign { is_altered }, last, of: PhantomData }
}

/// The form of nothing, which makes the error on a field that cannot cross.
#[derive(Clone, Copy)]
pub struct NoForm;

pub trait AsOwn {
    #[inline(always)]
    fn form(&self) -> Own {
        Own
    }
}

impl<T: Tuple, P, L> AsOwn for &&&Pick<T, P, L> {}

/// `Result` is no tuple, and an alias of it hides its parts from the macro.
pub trait AsResult {
    #[inline(always)]
    fn form(&self) -> Container<(Own, Own)> {
        Container((Own, Own))
    }
}

impl<T: Tuple, E: Tuple, P, L> AsResult for &&&Pick<Result<T, E>, P, L> {}

pub trait AsContainer<P> {
    fn form(&self) -> Container<P>;
}

impl<T, P: Copy, L> AsContainer<P> for &&Pick<T, P, L>
where
    Container<P>: Form<T>,
{
    #[inline(always)]
    fn form(&self) -> Container<P> {
        Container(self.parts)
    }
}

pub trait AsProxy {
    #[inline(always)]
    fn form(&self) -> ByProxy {
        ByProxy
    }
}

impl<T: Proxy, P, L> AsProxy for &&Pick<T, P, L> {}

pub trait AsForeign {
    fn form(&self) -> Foreign;
}

impl<T: Serialize + DeserializeOwned, P, L> AsForeign for &Pick<T, P, L> {
    #[inline(always)]
    fn form(&self) -> Foreign {
        self.foreign
    }
}

pub trait Otherwise<L> {
    fn form(&self) -> L;
}

impl<T: ?Sized, P, L: Copy> Otherwise<L> for Pick<T, P, L> {
    #[inline(always)]
    fn form(&self) -> L {
        self.last
    }
}

/// A `#[tuple]` type with a serde attribute that can change its value, such as `skip`.
pub trait AlteredBySerde {}

/// `Is::<T>::ALTERED` is the inherent constant if its bound holds, and otherwise the trait's.
pub struct Is<T: ?Sized>(PhantomData<T>);

impl<T: AlteredBySerde> Is<T> {
    pub const ALTERED: bool = true;
}

pub trait Unaltered {
    const ALTERED: bool = false;
}

impl<T: ?Sized> Unaltered for Is<T> {}

/// `Defaulted::<T>::value()` is the inherent function if its bound holds, and otherwise the trait's.
pub struct Defaulted<T>(PhantomData<T>);

impl<T: Default> Defaulted<T> {
    pub fn value() -> Option<T> {
        Some(T::default())
    }
}

pub trait NoDefault<T> {
    fn value() -> Option<T> {
        None
    }
}

impl<T> NoDefault<T> for Defaulted<T> {}

/// Notes `#[tuple(from = Former)]` on a `T`.
pub fn migrates<Former: Tuple, T: Tuple + TryFrom<Former, Error: Display>>(history: &mut History) {
    history.former = Some((schema_of::<Former>(), |input, out| {
        let migrated = T::try_from(Former::decode_tuple(input)?).map_err(Error::migration)?;
        T::encode_tuple(&migrated, out)
    }));
}

/// Names the field in an error.
#[inline]
pub fn within<T>(
    result: Result<T, Error>,
    field: &'static str,
    redacted: bool,
) -> Result<T, Error> {
    result.map_err(|error| error.within(field, redacted))
}

pub fn describe<T>(
    form: impl Form<T>,
    name: &str,
    redacted: bool,
    definitions: &mut Definitions,
) -> Field {
    Field { name: name.into(), ty: form.describe(definitions), redacted }
}
