//! Reads the `#[serde(..)]` and `#[tuple(..)]` attributes inside a tuple's declaration.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, ExprPath, Lit, LitStr, Meta, Token, Type, parse_quote};

use crate::support::{Errors, written};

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

    pub fn has_any(&self, names: &[&str]) -> bool {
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

    /// Removes the function that writes a field from its attributes, and leaves the one that reads it.
    pub fn take_serialize_with(attrs: &mut Vec<Attribute>) -> Option<ExprPath> {
        let serde = Self::read(attrs);
        let module = serde.path("with");
        let in_module = module.as_ref().map(|module| parse_quote!(#module::serialize));
        let write = in_module.or_else(|| serde.path("serialize_with"))?;
        let read = module.map(|module| written(&quote!(#module::deserialize)));
        let names_it =
            |meta: &Meta| ["with", "serialize_with"].iter().any(|it| meta.path().is_ident(it));
        let read = read.map(|read| parse_quote!(deserialize_with = #read));
        let kept = serde.0.into_iter().filter(|meta| !names_it(meta)).chain(read);
        attrs.retain(|attr| !attr.path().is_ident("serde"));
        attrs.push(parse_quote!(#[serde(#(#kept),*)]));
        Some(write)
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

/// The `#[tuple(..)]` options of a field or a variant.
#[derive(Default)]
pub struct Marks {
    pub is_skipped: bool,
    pub is_new: bool,
    pub was: Option<LitStr>,
}

impl Marks {
    /// Removes those of a field. If it is skipped, serde then skips it too.
    pub fn of_field(attrs: &mut Vec<Attribute>, errors: &mut Errors) -> Self {
        let options = "the options of a field are `skip`, `new` and `was = \"former name\"`";
        let marks = Self::take(attrs, true, options, errors);
        if marks.is_skipped && !Serde::read(attrs).can_alter() {
            attrs.push(parse_quote!(#[serde(skip)]));
        }
        marks
    }

    pub fn of_variant(attrs: &mut Vec<Attribute>, errors: &mut Errors) -> Self {
        Self::take(attrs, false, "the only option of a variant is `was = \"former name\"`", errors)
    }

    fn take(
        attrs: &mut Vec<Attribute>,
        is_field: bool,
        options: &str,
        errors: &mut Errors,
    ) -> Self {
        let mut marks = Self::default();
        for attr in attrs.extract_if(.., |attr| attr.path().is_ident("tuple")) {
            let parsed = attr.parse_nested_meta(|option| {
                match option.path.require_ident()?.to_string().as_str() {
                    "skip" if is_field => marks.is_skipped = true,
                    "new" if is_field => marks.is_new = true,
                    "was" => marks.was = Some(option.value()?.parse()?),
                    _ => return Err(option.error(options)),
                }
                Ok(())
            });
            if parsed.is_err() {
                errors.at(attr.to_token_stream(), options);
            }
        }
        marks
    }
}

/// The arguments of `#[tuple(..)]` itself.
#[derive(Default)]
pub struct Options {
    pub is_key: bool,
    pub former: Option<Type>,
}

impl Options {
    pub fn read(args: TokenStream, errors: &mut Errors) -> Self {
        let mut options = Self::default();
        let parser = syn::meta::parser(|option| {
            match option.path.require_ident()?.to_string().as_str() {
                "key" => options.is_key = true,
                "from" => options.former = Some(option.value()?.parse()?),
                _ => return Err(option.error("it is unknown")),
            }
            Ok(())
        });
        if parser.parse2(args.clone()).is_err() {
            errors.at(args, "the options of `#[tuple]` are `key` and `from = FormerType`");
        }
        options
    }
}
