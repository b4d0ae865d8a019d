//! Generates a component's `Outputs`: a struct with a field for each stream.
//!
//! It is a struct of our own, since a public component could not name a private tuple type in an
//! associated type. The compiler also names it when an edge asks for a stream that is not there.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Generics, Type};

use super::method::{type_argument, ungrouped};
use super::model::Stream;
use super::tuple_check::TupleChecks;
use crate::support::Dependency;

/// The type, and its definition.
pub fn outputs(
    core: &Dependency,
    self_ty: &Type,
    generics: &Generics,
    streams: &[Stream],
    checks: &TupleChecks,
) -> (TokenStream, TokenStream) {
    let component = match ungrouped(self_ty) {
        Type::Path(ty) => ty.path.segments.last().map(|last| last.ident.unraw().to_string()),
        _ => None,
    };
    let name = format_ident!("StreamsOf{}", component.unwrap_or_default());
    let (params, arguments, clause) = generics.split_for_impl();
    let fields: Vec<_> = streams.iter().map(|stream| &stream.name).collect();
    let names = fields.iter().map(|field| field.unraw().to_string());
    let checked = |Stream { ty, .. }: &Stream| checks.guard(ty, type_argument(ty, 0));
    let types = streams.iter().map(checked);
    let marker = Vec::from_iter((!generics.params.is_empty()).then(|| quote!(_component)));
    let default_stream = streams.first().map(|first| {
        let (field, ty) = (&first.name, checked(first));
        quote! {
            #[diagnostic::do_not_recommend]
            impl #params #core::DefaultStream<#ty> for #name #arguments #clause {
                fn default_stream(&self) -> &#ty {
                    &self.#field
                }
            }
        }
    });
    let definition = quote! {
        pub struct #name #params #clause {
            #(pub #fields: #types,)*
            #(#marker: ::core::marker::PhantomData<fn() -> #self_ty>,)*
        }

        impl #params ::core::default::Default for #name #arguments #clause {
            fn default() -> Self {
                Self {
                    #(#fields: ::core::default::Default::default(),)*
                    #(#marker: ::core::marker::PhantomData,)*
                }
            }
        }

        impl #params #core::Outputs for #name #arguments #clause {
            const NAMES: &'static [&'static str] = &[#(#names),*];

            #[inline(always)]
            fn each(&mut self, mut visit: impl ::core::ops::FnMut(&mut dyn #core::Output)) {
                #(visit(&mut self.#fields);)*
            }
        }

        #default_stream
    };
    (quote!(#name #arguments), definition)
}
