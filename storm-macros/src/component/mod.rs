//! `#[spout]` and `#[bolt]`: read the methods, check them, and implement the traits.

mod expand;
mod method;
mod model;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{ItemImpl, parse_quote};

use crate::support::{Dependency, Errors, Kind};

pub fn expand(kind: Kind, args: TokenStream, item: TokenStream) -> TokenStream {
    let (core, mut block) =
        match Dependency::core().and_then(|core| Ok((core, parse(kind, &item)?))) {
            Ok(parsed) => parsed,
            Err(error) => {
                let error = error.into_compile_error();
                return quote!(#error #item);
            }
        };
    let mut errors = Errors::default();
    if !args.is_empty() {
        errors.at(args, format!("`#[{kind}]` takes no options; give them in `topology!`"));
    }
    let component = model::Component::read(kind, &mut block, &mut errors);
    // After an error the traits are still implemented, with no calls, so that each `topology!`
    // that names the component does not report it again.
    let impls = expand::impls(&core, &block, &component, errors.is_empty());
    let errors = errors.into_result().err().map(|errors| {
        block.attrs.push(parse_quote!(#[allow(dead_code)]));
        errors.into_compile_error()
    });
    quote!(#errors #block #impls)
}

fn parse(kind: Kind, item: &TokenStream) -> syn::Result<ItemImpl> {
    let message =
        format!("`#[{kind}]` goes on the type's own `impl` block, as in `impl Name {{ .. }}`");
    match syn::parse2::<ItemImpl>(item.clone()) {
        Ok(ItemImpl { trait_: Some((name, _)), .. }) => Err(syn::Error::new_spanned(name, message)),
        Ok(block) => Ok(block),
        Err(error) => Err(syn::Error::new(error.span(), message)),
    }
}
