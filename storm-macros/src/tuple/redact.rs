//! Has serde say when it writes a `#[redact]` field, since a type that holds the tuple will not.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, parse_quote};

use super::attributes::Serde;
use super::impls::bounded;
use super::shape::Shape;
use crate::support::{Dependency, written};

/// Gives each such field a `serialize_with`. Returns the functions that wrap those of the user's.
pub fn tell_serde(core: &Dependency, input: &mut DeriveInput, shapes: &[Shape]) -> TokenStream {
    let support = quote!(#core::macro_support);
    let serde = quote!(#support::serde);
    let generics = bounded(input, quote!(#serde::Serialize));
    let (ident, (params, arguments, clause)) = (&input.ident, generics.split_for_impl());
    let declared: Vec<_> = match &mut input.data {
        Data::Struct(data) => data.fields.iter_mut().collect(),
        Data::Enum(data) => data.variants.iter_mut().flat_map(|it| &mut it.fields).collect(),
        Data::Union(_) => Vec::new(),
    };
    let fields = shapes.iter().flat_map(|shape| shape.fields.iter().map(move |it| (shape, it)));
    let mut wrappers = TokenStream::new();
    for ((shape, field), declared) in fields.zip(declared).filter(|((_, it), _)| it.redacted) {
        let mut function = quote!(#support::fields::serialize_redacted);
        if let Some(own) = Serde::take_serialize_with(&mut declared.attrs) {
            let name = format_ident!("_{}_serialize", field.form);
            let (ty, cfgs, turbofish) =
                (&field.ty, [&shape.cfgs, &field.cfgs], arguments.as_turbofish());
            function = quote!(#ident #turbofish::#name);
            wrappers.extend(quote! {
                #(#cfgs)*
                #[allow(dead_code, clippy::all, clippy::pedantic)]
                impl #params #ident #arguments #clause {
                    fn #name<__S: #serde::Serializer>(
                        value: &#ty,
                        serializer: __S,
                    ) -> ::core::result::Result<__S::Ok, __S::Error> {
                        #support::fields::note_redacted();
                        #own(value, serializer)
                    }
                }
            });
        }
        let function = written(&function);
        declared.attrs.push(parse_quote!(#[serde(serialize_with = #function)]));
    }
    wrappers
}
