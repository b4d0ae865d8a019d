use std::marker::PhantomData;

use storm_core::{Key, KeyHasher};

use crate::parts::{And, One, Parts};

/// The fields of a `T` that make up a key of the given [kind](Key::Kind). Start with [`field`].
pub struct Selector<T, Kind, W> {
    pub(crate) names: Vec<&'static str>,
    pub(crate) parts: W,
    types: PhantomData<fn(&T) -> Kind>,
}

/// Selects one field as the key.
///
/// ```
/// use storm_grouping::{Fields, field};
///
/// struct Visit {
///     site: String,
///     user: u64,
/// }
///
/// let site = field("site", |visit: &Visit| &visit.site);
/// let grouping = Fields::new(site.and(field("user", |visit: &Visit| &visit.user)));
/// ```
pub fn field<T, K: Key + ?Sized, G: Fn(&T) -> &K + Clone>(
    name: &'static str,
    get: G,
) -> Selector<T, K::Kind, One<G, K>> {
    Selector { names: vec![name], parts: One(get, PhantomData), types: PhantomData }
}

impl<T, Kind, W: Parts<T>> Selector<T, Kind, W> {
    /// Adds further fields to the key.
    pub fn and<MoreKind, MoreW>(
        self,
        more: Selector<T, MoreKind, MoreW>,
    ) -> Selector<T, (Kind, MoreKind), And<W, MoreW>> {
        let (names, parts) = ([self.names, more.names].concat(), And(self.parts, more.parts));
        Selector { names, parts, types: PhantomData }
    }

    #[inline]
    pub(crate) fn hash(&self, tuple: &T) -> u64 {
        let mut hasher = KeyHasher::default();
        self.parts.write(tuple, &mut hasher);
        hasher.finish()
    }
}

impl<T, Kind, W: Clone> Clone for Selector<T, Kind, W> {
    fn clone(&self) -> Self {
        Self { names: self.names.clone(), parts: self.parts.clone(), types: PhantomData }
    }
}

/// What `topology!` calls. Not a public interface.
#[doc(hidden)]
pub mod macro_support {
    use storm_core::Key;
    use storm_core::macro_support::Provided;
    use storm_core::topology::Link;

    use super::Selector;

    /// Gives `get` the link's tuple type, and lets it through only if it reads a key.
    pub fn getter<T, A, Needs, K: Key + ?Sized, G: Fn(&T) -> &K>(
        _: &Link<T, A, Needs>,
        get: G,
    ) -> Provided<K::Kind, G> {
        get
    }

    #[diagnostic::on_unimplemented(
        message = "this edge groups by `{Self}`, but another into the same bolt groups by `{First}`",
        label = "a key of type `{Self}`",
        note = "equal values would reach different tasks; give the fields of both edges one type"
    )]
    pub trait SameKey<First> {}

    #[diagnostic::do_not_recommend]
    impl<Kind> SameKey<Kind> for Kind {}

    /// Holds the kind of a bolt's first key, to check the others against.
    pub struct FirstKey<Kind>(std::marker::PhantomData<Kind>);

    pub fn first_key<T, Kind, W>(_: &Selector<T, Kind, W>) -> FirstKey<Kind> {
        FirstKey(std::marker::PhantomData)
    }

    impl<First> FirstKey<First> {
        pub fn matches<T, Kind: SameKey<First>, W>(&self, _: &Selector<T, Kind, W>) {}
    }
}
