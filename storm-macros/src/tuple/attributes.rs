//! Reads the `#[serde(..)]` and `#[tuple(..)]` attributes inside a tuple's declaration.

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, ExprPath, Lit, Meta, Token, parse_quote};

use crate::support::Errors;

/// Those with which a value may come back from serde as another.
const ALTERING: [&str; 11] = [
    "skip",
    "skip_serializing",
    "skip_deserializing",
    "with",
    "serialize_with",
    "deserialize_with",
    "from",
    "try_from",
    "into",
    "untagged",
    "other",
];

/// The serde attributes of a type, variant or field. Serde reports those that are malformed.
pub struct Serde(Vec<Meta>);

impl Serde {
    pub fn read(attrs: &[Attribute]) -> Self {
        let lists = attrs.iter().filter(|attr| attr.path().is_ident("serde"));
        let parse = Punctuated::<Meta, Token![,]>::parse_terminated;
        Self(lists.flat_map(|list| list.parse_args_with(parse).unwrap_or_default()).collect())
    }

    fn has_any(&self, names: &[&str]) -> bool {
        self.0.iter().any(|meta| names.iter().any(|name| meta.path().is_ident(name)))
    }

    pub fn can_alter(&self) -> bool {
        self.has_any(&ALTERING)
    }

    /// The path in `name = "path"`.
    pub fn path(&self, name: &str) -> Option<ExprPath> {
        let meta = self.0.iter().find(|meta| meta.path().is_ident(name))?;
        match &meta.require_name_value().ok()?.value {
            Expr::Lit(ExprLit { lit: Lit::Str(path), .. }) => path.parse().ok(),
            _ => None,
        }
    }

    /// The functions that write and read a field in place of serde's traits, if it names both.
    pub fn functions(&self) -> Option<(ExprPath, ExprPath)> {
        // Serde calls only one of these, so the other may not exist.
        if self.has_any(&["skip_serializing", "skip_deserializing"]) {
            return None;
        }
        match self.path("with") {
            Some(with) => Some((parse_quote!(#with::serialize), parse_quote!(#with::deserialize))),
            None => self.path("serialize_with").zip(self.path("deserialize_with")),
        }
    }
}

/// Removes a field's `#[tuple(skip)]`, and tells whether it had one. Serde then skips it too.
pub fn take_skip(attrs: &mut Vec<Attribute>, errors: &mut Errors) -> bool {
    let marks: Vec<_> = attrs.extract_if(.., |attr| attr.path().is_ident("tuple")).collect();
    for mark in &marks {
        if !mark.meta.require_list().is_ok_and(|list| list.tokens.to_string() == "skip") {
            errors.at(mark.to_token_stream(), "the only option of a field is `#[tuple(skip)]`");
        }
    }
    if !marks.is_empty() && !Serde::read(attrs).can_alter() {
        attrs.push(parse_quote!(#[serde(skip)]));
    }
    !marks.is_empty()
}
