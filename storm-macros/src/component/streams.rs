//! Generates a component's `Outputs`: a struct with a field for each stream, and for each state.
//!
//! It is a struct of our own, since a public component could not name a private tuple type in an
//! associated type. The compiler also names it when an edge asks for a stream that is not there.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Generics, Type};

use super::model::{Component, Stream};
use super::param::{type_argument, ungrouped};
use super::states;
use super::tuple_check::TupleChecks;
use crate::support::{Dependency, Kind};

/// The type, and its definition.
pub fn outputs(
    core: &Dependency,
    self_ty: &Type,
    generics: &Generics,
    model: &Component,
    checks: &TupleChecks,
) -> (TokenStream, TokenStream) {
    let component = match ungrouped(self_ty) {
        Type::Path(ty) => ty.path.segments.last().map(|last| last.ident.unraw().to_string()),
        _ => None,
    };
    let name = format_ident!("StreamsOf{}", component.unwrap_or_default());
    let (params, arguments, clause) = generics.split_for_impl();
    let (streams, states) = (&model.streams, model.states());
    let state_fields: Vec<_> = states.iter().map(|state| states::field(state)).collect();
    let state_types = states.iter().map(|state| checks.guard_key(&state.ty, state.key()));
    let created = states.iter().map(|state| states::create(core, generics, state));
    let visitors = states::visitors(core, &states);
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
    let own_letters = streams.iter().find(|stream| stream.name == "dead_letters");
    let own_letters = own_letters.filter(|_| model.kind == Kind::Bolt).map(|stream| {
        let (ty, typed) = (checked(stream), quote!(#core::TypedOutput));
        quote! {
            impl #params #name #arguments #clause {
                #[allow(dead_code)]
                pub fn dead_letters_of<Hint>(
                    &self,
                    bolt: &#core::topology::BoltNode<#self_ty>,
                    _: Hint,
                ) -> #core::topology::Stream<<#ty as #typed>::Tuple, <#ty as #typed>::Addressing> {
                    bolt.stream(|streams| &streams.dead_letters)
                }
            }
        }
    });
    let definition = quote! {
        pub struct #name #params #clause {
            #(pub #fields: #types,)*
            #(#state_fields: #state_types,)*
            #(#marker: ::core::marker::PhantomData<fn() -> #self_ty>,)*
        }

        impl #params ::core::default::Default for #name #arguments #clause {
            fn default() -> Self {
                Self {
                    #(#fields: ::core::default::Default::default(),)*
                    #(#state_fields: #created,)*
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

            #visitors
        }

        #default_stream
        #own_letters
    };
    (quote!(#name #arguments), definition)
}
