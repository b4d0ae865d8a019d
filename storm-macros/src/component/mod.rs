//! `#[spout]` and `#[bolt]`: read the methods, check them, and implement the traits.

mod expand;
mod method;
mod misspelling;
mod model;
mod param;
mod stand_in;
mod states;
mod streams;
mod tuple_check;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Item, ItemStruct, parse_quote};

use crate::support::{Dependency, Errors, Kind};

pub fn expand(kind: Kind, args: TokenStream, item: TokenStream) -> TokenStream {
    try_expand(kind, args, &item)
        .unwrap_or_else(|error| error.into_compile_error().into_iter().chain(item).collect())
}

fn try_expand(kind: Kind, args: TokenStream, item: &TokenStream) -> syn::Result<TokenStream> {
    let core = Dependency::core()?;
    let place =
        format!("`#[{kind}]` goes on the type's own `impl` block, as in `impl Name {{ .. }}`");
    let mut block = match syn::parse2(item.clone())? {
        Item::Impl(block) => block,
        Item::Struct(ItemStruct { ident, generics, .. }) => {
            let (params, arguments, clause) = generics.split_for_impl();
            let block = parse_quote!(impl #params #ident #arguments #clause {});
            let error = syn::Error::new(Span::call_site(), place);
            let stand_in = stand_in::impls(&core, kind, &block, error);
            return Ok(quote!(#item #stand_in));
        }
        _ => return Err(syn::Error::new(Span::call_site(), place)),
    };
    let mut errors = Errors::default();
    if let Some((name, _)) = block.trait_.take() {
        errors.at(name, place);
    }
    if !args.is_empty() {
        errors.at(args, format!("`#[{kind}]` takes no options; give them in `topology!`"));
    }
    let component = model::Component::read(kind, &mut block, &mut errors);
    let impls = match errors.into_result() {
        Ok(()) => expand::impls(&core, &block, &component),
        Err(errors) => stand_in::impls(&core, kind, &block, errors),
    };
    Ok(quote!(#block #impls))
}
