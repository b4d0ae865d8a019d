//! What a faulty component expands to, so that no `topology!` that names it reports it again.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ItemImpl;

use crate::support::{Dependency, Kind};

/// Reports the errors, and implements the trait with an erroneous type for all that an edge looks
/// at. The compiler lets such a type pass every check.
pub fn impls(core: &Dependency, kind: Kind, block: &ItemImpl, errors: syn::Error) -> TokenStream {
    let mut errors = errors.into_iter().map(syn::Error::into_compile_error);
    let first = errors.next();
    let name = if kind == Kind::Spout { quote!(Spout) } else { quote!(Bolt) };
    let (self_ty, generics) = (&block.self_ty, super::expand::sendable_generics(block));
    let (params, _, clause) = generics.split_for_impl();
    quote! {
        const _: () = {
            const REPORTED: bool = #first;
            type Faulty = #core::macro_support::Checked<(), REPORTED>;
            #(#errors)*

            impl #params #core::#name for #self_ty #clause {
                type Outputs = Faulty;
                type Mode = Faulty;
            }
        };
    }
}
