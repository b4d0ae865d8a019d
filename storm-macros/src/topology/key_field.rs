//! One argument of `fields(..)` or `partial_key(..)`.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Expr, Index, LitStr, Member, Token};

const EXPECTED: &str = "a key is a field of the tuple, such as `word`, `payer.card` or `0`, or \
    `self`; to group by anything else, compute it into a field";

/// The way from a tuple to one of its fields, however deep. `self` has no members.
pub struct KeyField {
    pub members: Vec<Member>,
    pub span: Span,
}

impl KeyField {
    pub fn name(&self) -> String {
        let names = self.members.iter().map(|member| match member {
            Member::Named(name) => name.unraw().to_string(),
            Member::Unnamed(position) => position.index.to_string(),
        });
        names.reduce(|outer, inner| format!("{outer}.{inner}")).unwrap_or_else(|| "self".into())
    }
}

impl Parse for KeyField {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (span, is_whole) = (input.span(), input.peek(Token![self]));
        let mut tokens = TokenStream::new();
        while !input.is_empty() && !input.peek(Token![,]) {
            tokens.extend([input.parse::<TokenTree>()?]);
        }
        let members = if let Ok(quoted) = syn::parse2::<LitStr>(tokens.clone()) {
            quoted.value().split('.').map(|name| member(name, span)).collect()
        } else {
            // As part of an expression, `0.1` is two positions and not a float.
            let access = if is_whole { tokens.clone() } else { quote!(self.#tokens) };
            syn::parse2(access).ok().and_then(members)
        };
        Ok(Self {
            members: members.ok_or_else(|| syn::Error::new_spanned(tokens, EXPECTED))?,
            span,
        })
    }
}

/// A name in quotes, as Storm writes them.
fn member(name: &str, span: Span) -> Option<Member> {
    if let Ok(index) = name.parse() {
        return Some(Member::Unnamed(Index { index, span }));
    }
    let parse = syn::parse_str::<Ident>;
    let mut name = parse(name).or_else(|_| parse(&format!("r#{name}"))).ok()?;
    name.set_span(span);
    Some(Member::Named(name))
}

fn members(access: Expr) -> Option<Vec<Member>> {
    match access {
        Expr::Path(_) => Some(Vec::new()),
        Expr::Field(field) => Some([members(*field.base)?, vec![field.member]].concat()),
        _ => None,
    }
}
