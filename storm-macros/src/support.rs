//! What all the macros share.

use std::fmt::{self, Display};

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::Attribute;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Spout,
    Bolt,
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Spout => "spout",
            Self::Bolt => "bolt",
        })
    }
}

/// One of our crates, under the name that the user's manifest gives it.
pub struct Dependency(String);

impl Dependency {
    pub fn find(package: &str) -> Option<Self> {
        match crate_name(package) {
            Ok(FoundCrate::Name(name)) => Some(Self(name)),
            Err(proc_macro_crate::Error::CrateNotFound { .. }) => None,
            _ => Some(Self(package.replace('-', "_"))),
        }
    }

    pub fn core() -> syn::Result<Self> {
        let message = "these macros need `storm-core`; add it to the dependencies in Cargo.toml";
        Self::find("storm-core").ok_or_else(|| syn::Error::new(Span::call_site(), message))
    }

    /// Its path, with the span of the user's token that any error should point at.
    pub fn at(&self, span: Span) -> TokenStream {
        let name = Ident::new(&self.0, span);
        quote_spanned!(span=> ::#name)
    }
}

impl ToTokens for Dependency {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.at(Span::call_site()));
    }
}

/// The span for generated code that is reported at `place`.
///
/// All of a call must have it. Given a call and arguments of mixed origins, the compiler points at
/// the whole macro.
pub fn generated(place: Span) -> Span {
    Span::mixed_site().located_at(place)
}

/// A variable that can neither see nor shadow the user's, and is reported at `place`.
pub fn local(name: &str, place: Span) -> Ident {
    Ident::new(name, generated(place))
}

/// The `#[cfg]`s among an item's attributes, which code generated for that item must repeat.
pub fn cfgs(attrs: &[Attribute]) -> TokenStream {
    let cfgs = attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
    quote!(#(#cfgs)*)
}

/// Collects independent errors, so that they are reported together.
#[derive(Default)]
pub struct Errors(Option<syn::Error>);

impl Errors {
    pub fn at(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.add(syn::Error::new_spanned(tokens, message));
    }

    pub fn add(&mut self, error: syn::Error) {
        match &mut self.0 {
            Some(first) => first.combine(error),
            None => self.0 = Some(error),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn into_result(self) -> syn::Result<()> {
        self.0.map_or(Ok(()), Err)
    }
}

/// The candidate that `name` is most likely a slip for.
pub fn closest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let plain = |name: &str| name.replace('_', "").to_lowercase();
    let distance =
        |candidate: &S| strsim::damerau_levenshtein(&plain(name), &plain(candidate.as_ref()));
    let is_near =
        |candidate: &S| distance(candidate) <= if candidate.as_ref().len() > 5 { 2 } else { 1 };
    candidates.into_iter().filter(is_near).min_by_key(distance)
}

/// Ends a message about an unknown name, with a guess or else the choices.
pub fn suggest<S: AsRef<str>>(name: &str, choices: &[S]) -> String {
    match closest(name, choices) {
        Some(guess) => format!("did you mean `{}`?", guess.as_ref()),
        None => {
            let quoted: Vec<_> =
                choices.iter().map(|choice| format!("`{}`", choice.as_ref())).collect();
            format!("the choices are {}", quoted.join(", "))
        }
    }
}

/// Whether `word` is among the tokens, at any depth.
pub fn mentions(tokens: TokenStream, word: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => mentions(group.stream(), word),
        TokenTree::Ident(ident) => ident == word,
        _ => false,
    })
}

/// A type as a person would write it.
pub fn written(ty: &impl ToTokens) -> String {
    let tight = [
        (" <", "<"),
        ("< ", "<"),
        (" >", ">"),
        (" ,", ","),
        (" ;", ";"),
        (" ::", "::"),
        (":: ", "::"),
        ("& ", "&"),
    ];
    tight
        .iter()
        .fold(ty.to_token_stream().to_string(), |text, (loose, tight)| text.replace(loose, tight))
}
