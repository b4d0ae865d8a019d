//! Generates what a tuple says of its earlier forms: former names, defaults, and a former type.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Type};

use super::shape::{Field, Shape};
use crate::support::{Dependency, generated, local};

/// A closure that fills in a `History`.
pub fn function(
    core: &Dependency,
    input: &DeriveInput,
    shapes: &[Shape],
    former: Option<&Type>,
) -> TokenStream {
    let support = quote!(#core::macro_support::fields);
    let [history, whole, own] = ["history", "whole", "own"].map(|it| local(it, Span::call_site()));
    let (some, none) = (quote!(::core::option::Option::Some), quote!(::core::option::Option::None));
    let is_struct = matches!(input.data, Data::Struct(_));

    let field = |variant: &str,
                 Field { cfgs, name, ty, member, form, marks, serde, .. }: &Field| {
        let value = match serde.path("default") {
            Some(function) => quote!(#some(#function())),
            None => quote!(#support::Defaulted::<#ty>::value()),
        };
        // A struct's own `Default` knows best, as for a minimum that starts high.
        let default = match is_struct && !serde.has_any(&["default"]) {
            true => quote!(#whole.as_ref().map(|#whole| &#whole.#member).or(#own.as_ref())),
            false => quote!(#own.as_ref()),
        };
        let (was, is_new) =
            (marks.was.as_ref().map_or(none.clone(), |was| quote!(#some(#was))), marks.is_new);
        quote! {
            #cfgs {
                let #own = #value;
                #history.add_field([#variant, #name], (#was, #is_new), Self::#form(), #default);
            }
        }
    };
    let shapes = shapes.iter().map(|shape @ Shape { cfgs, name, marks, .. }| {
        let renamed = marks.was.as_ref().map(|was| quote!(#history.rename_variant(#name, #was);));
        let fields = shape.sent().map(|it| field(if is_struct { "" } else { name }, it));
        quote!(#cfgs { #renamed #(#fields)* })
    });
    let whole = is_struct.then(|| quote!(let #whole = #support::Defaulted::<Self>::value();));
    let former = former.map(|ty| {
        let (place, core) = (generated(ty.span()), core.at(generated(ty.span())));
        quote_spanned!(place=> #core::macro_support::fields::migrates::<#ty, Self>(#history);)
    });
    quote! {
        |#history| {
            #[allow(unused_imports)]
            use #support::NoDefault as _;
            #whole
            #former
            #(#shapes)*
        }
    }
}
