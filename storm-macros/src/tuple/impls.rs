//! Generates a tuple's impls of serde's traits, `Debug`, `Tuple` and `Key`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Generics, parse_quote};

use super::attributes::Serde;
use super::codec::Codec;
use super::forms;
use super::shape::{Field, Shape};
use crate::support::{Dependency, written};

pub fn serde(core: &Dependency, input: &DeriveInput, lacks: impl Fn(&str) -> bool) -> TokenStream {
    let needed = ["Serialize", "Deserialize"].into_iter().filter(|name| lacks(name));
    let needed: Vec<_> = needed.map(|name| format_ident!("{name}")).collect();
    if needed.is_empty() {
        return quote!();
    }
    let serde = quote!(#core::macro_support::serde);
    let serde_path = written(&serde);
    let bounds = |bound: &str| {
        let each = input
            .generics
            .type_params()
            .map(|param| format!("{}: {serde_path}::{bound}", param.ident));
        each.collect::<Vec<_>>().join(", ")
    };
    let (serialize, deserialize) = (bounds("Serialize"), bounds("de::DeserializeOwned"));
    quote! {
        #[derive(#(#serde::#needed),*)]
        #[serde(crate = #serde_path, bound(serialize = #serialize, deserialize = #deserialize))]
    }
}

pub fn bounded(input: &DeriveInput, bounds: TokenStream) -> Generics {
    let mut generics = input.generics.clone();
    for param in input.generics.type_params().map(|param| &param.ident) {
        generics.make_where_clause().predicates.push(parse_quote!(#param: #bounds));
    }
    generics
}

fn impl_header(input: &DeriveInput, name: TokenStream, bounds: TokenStream) -> TokenStream {
    let generics = bounded(input, bounds);
    let (ident, (params, arguments, clause)) = (&input.ident, generics.split_for_impl());
    quote!(#[automatically_derived] impl #params #name for #ident #arguments #clause)
}

pub fn debug(input: &DeriveInput, shapes: &[Shape]) -> TokenStream {
    let header = impl_header(input, quote!(::core::fmt::Debug), quote!(::core::fmt::Debug));
    let arms = shapes.iter().map(|shape| {
        let (pattern, name) = (shape.pattern(), &shape.name);
        let fields = shape.fields.iter().map(|Field { name, cfgs, binding, redacted, .. }| {
            let label = shape.has_names.then(|| quote!(#name,));
            let value = if *redacted {
                quote!(&::core::format_args!("<redacted>"))
            } else {
                quote!(#binding)
            };
            quote!(#cfgs shown.field(#label #value);)
        });
        let begin = if shape.has_names { quote!(debug_struct) } else { quote!(debug_tuple) };
        quote!(#pattern => { let shown = &mut f.#begin(#name); #(#fields)* shown.finish() })
    });
    quote! {
        #header {
            #[allow(unused_variables)]
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                match *self { #(#arms,)* }
            }
        }
    }
}

pub fn tuple(
    core: &Dependency,
    input: &DeriveInput,
    shapes: &[Shape],
    time: &TokenStream,
    history: &TokenStream,
) -> TokenStream {
    let header = impl_header(input, quote!(#core::Tuple), quote!(#core::Tuple));
    let codec = Codec::new(core, input, shapes).functions(history);
    let fields = if matches!(input.data, Data::Struct(_)) { &shapes[0].fields[..] } else { &[] };
    let specs = fields.iter().map(|Field { name, cfgs, ty, redacted, .. }| {
        let type_name = written(ty);
        quote!(#cfgs #core::FieldSpec { name: #name, type_name: #type_name, redacted: #redacted })
    });
    // Positions are counted by the generated code, since `#[cfg]` may remove a field.
    let lookups = fields.iter().map(|Field { member, cfgs, .. }| {
        quote! {
            #cfgs
            if ::core::iter::Iterator::next(positions) == ::core::option::Option::Some(position) {
                let probe = #core::macro_support::Probe(&self.#member);
                let spec = <Self as #core::Tuple>::FIELDS.get(position);
                return spec.map(|spec| (&&probe).to_field(spec));
            }
        }
    });
    quote! {
        #[allow(unused_variables)]
        #header {
            const FIELDS: &'static [#core::FieldSpec] = &[#(#specs),*];

            #[allow(unused_imports)]
            fn field_at(&self, position: usize) -> ::core::option::Option<#core::Field<'_>> {
                use #core::macro_support::{KeyField as _, OtherField as _};
                let positions = &mut (0_usize..);
                #(#lookups)*
                ::core::option::Option::None
            }

            #time
            #codec
        }
    }
}

/// The function for each field's form, and the mark of a type that serde can alter.
pub fn forms(core: &Dependency, input: &DeriveInput, shapes: &[Shape]) -> TokenStream {
    let functions = shapes.iter().flat_map(|shape| {
        let cfgs = &shape.cfgs;
        shape
            .sent()
            .map(|field| forms::function(core, &input.generics, field))
            .map(move |it| quote!(#cfgs #it))
    });
    let can_alter = |shape: &Shape| {
        shape.serde.can_alter() || shape.sent().any(|field| field.serde.can_alter())
    };
    let is_altered = Serde::read(&input.attrs).can_alter() || shapes.iter().any(can_alter);
    let mark = is_altered.then(|| {
        let header =
            impl_header(input, quote!(#core::macro_support::fields::AlteredBySerde), quote!());
        quote!(#header {})
    });
    let generics = bounded(input, quote!(#core::Tuple));
    let (ident, (params, arguments, clause)) = (&input.ident, generics.split_for_impl());
    quote! {
        impl #params #ident #arguments #clause { #(#functions)* }
        #mark
    }
}

pub fn key(core: &Dependency, input: &DeriveInput, shapes: &[Shape]) -> TokenStream {
    let header = impl_header(input, quote!(#core::Key), quote!(#core::Key + 'static));
    let hasher = Ident::new("hasher", Span::mixed_site());
    let arms = shapes.iter().zip(0_u64..).map(|(shape, variant)| {
        let pattern = shape.pattern();
        let variant =
            matches!(input.data, Data::Enum(_)).then(|| quote!(#hasher.write_number(#variant);));
        let writes = shape.sent().map(|Field { cfgs, ty, binding, .. }| {
            quote_spanned!(ty.span()=> #cfgs <#ty as #core::Key>::write_key(#binding, #hasher);)
        });
        quote!(#pattern => { #variant #(#writes)* })
    });
    quote! {
        #header {
            type Kind = Self;

            #[inline]
            #[allow(unused_variables)]
            fn write_key(&self, #hasher: &mut #core::KeyHasher) {
                match *self { #(#arms)* }
            }
        }
    }
}
