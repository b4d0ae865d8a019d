//! Generates the part of a tuple's impl that encodes, decodes, sizes and describes it.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Ident};

use super::shape::{Field, Shape};
use crate::support::{Dependency, local};

pub struct Codec<'a> {
    core: &'a Dependency,
    /// The path of what the generated code calls.
    fields: TokenStream,
    name: String,
    is_enum: bool,
    shapes: &'a [Shape],
}

fn variable(name: &str) -> Ident {
    local(name, Span::call_site())
}

impl<'a> Codec<'a> {
    pub fn new(core: &'a Dependency, input: &DeriveInput, shapes: &'a [Shape]) -> Self {
        let (name, is_enum) =
            (input.ident.unraw().to_string(), matches!(input.data, Data::Enum(_)));
        Self { core, fields: quote!(#core::macro_support::fields), name, is_enum, shapes }
    }

    pub fn functions(&self, history: &TokenStream) -> TokenStream {
        [self.encode(), self.decode(), self.heap_bytes(), self.describe(history)]
            .into_iter()
            .collect()
    }

    /// Passes on the error of `call`, naming the field.
    fn within(&self, shape: &Shape, field: &Field, call: TokenStream) -> TokenStream {
        let (Self { fields, name, .. }, redacted) = (self, field.redacted);
        let variant = if self.is_enum { format!("::{}", shape.name) } else { String::new() };
        let place = format!("{name}{variant}.{}", field.name);
        quote!(#fields::within(#call, #place, #redacted)?)
    }

    fn encode(&self) -> TokenStream {
        let (Self { core, fields, .. }, tuple, out) = (self, variable("tuple"), variable("out"));
        let arms = self.shapes.iter().zip(0_u64..).map(|(shape, position)| {
            let pattern = shape.pattern();
            let variant = self.is_enum.then(|| quote!(#out.unsigned(#position);));
            let writes = shape.sent().map(|field @ Field { cfgs, form, binding, .. }| {
                let call = quote!(#fields::Form::encode(Self::#form(), #binding, #out));
                let call = self.within(shape, field, call);
                quote!(#cfgs { #call; })
            });
            quote!(#pattern => { #variant #(#writes)* ::core::result::Result::Ok(()) })
        });
        quote! {
            #[inline]
            fn encode_tuple(#tuple: &Self, #out: &mut #fields::Encoder<'_>)
                -> ::core::result::Result<(), #core::codec::Error>
            {
                match *#tuple { #(#arms)* }
            }
        }
    }

    fn decode(&self) -> TokenStream {
        let (Self { core, fields, .. }, input) = (self, variable("input"));
        let mut values = self.shapes.iter().map(|shape| {
            let reads =
                shape.fields.iter().map(|field @ Field { cfgs, member, form, ty, .. }| {
                    let value = match (field.marks.is_skipped, field.serde.path("default")) {
                        (true, Some(default)) => quote!(#default()),
                        (true, None) => {
                            quote_spanned!(ty.span()=> ::core::default::Default::default())
                        }
                        (false, _) => self.within(
                            shape,
                            field,
                            quote!(#fields::Form::decode(Self::#form(), #input)),
                        ),
                    };
                    quote!(#cfgs #member: #value)
                });
            let path = &shape.path;
            quote!(::core::result::Result::Ok(#path { #(#reads),* }))
        });
        let body = if self.is_enum {
            let (cfgs, positions) = (self.shapes.iter().map(|shape| &shape.cfgs), 0_u64..);
            let arms = cfgs
                .zip(positions)
                .zip(values)
                .map(|((cfgs, at), value)| quote!(#cfgs #at => #value,));
            let unknown = quote!(::core::result::Result::Err(#fields::out_of_range()));
            Some(quote!(match #input.unsigned()? { #(#arms)* _ => #unknown }))
        } else {
            values.next()
        };
        quote! {
            #[inline]
            fn decode_tuple(#input: &mut #fields::Decoder<'_>)
                -> ::core::result::Result<Self, #core::codec::Error>
            {
                #body
            }
        }
    }

    fn heap_bytes(&self) -> TokenStream {
        let Self { core, fields, .. } = self;
        let (tuple, levels, bytes) = (variable("tuple"), variable("levels"), variable("bytes"));
        let arms = self.shapes.iter().map(|shape| {
            let pattern = shape.pattern();
            let terms = shape.sent().map(|Field { cfgs, form, binding, .. }| {
                quote!(#cfgs let #bytes = #bytes + #fields::Form::heap_bytes(Self::#form(), #binding, #levels);)
            });
            quote!(#pattern => { let #bytes = 0; #(#terms)* #bytes })
        });
        quote! {
            #[inline]
            fn heap_bytes(&self) -> usize {
                <Self as #core::Tuple>::heap_bytes_within(self, #core::codec::MAX_DEPTH)
            }

            #[inline]
            fn heap_bytes_within(#tuple: &Self, #levels: u32) -> usize {
                match *#tuple { #(#arms)* }
            }
        }
    }

    fn describe(&self, history: &TokenStream) -> TokenStream {
        let (Self { core, fields, name, .. }, definitions) = (self, variable("definitions"));
        let schema = quote!(#core::codec::schema);
        let list = |shape: &Shape| {
            let each = shape.sent().map(|Field { cfgs, form, name, redacted, .. }| {
                quote!(#cfgs #fields::describe(Self::#form(), #name, #redacted, #definitions))
            });
            quote!(::core::convert::From::from([#(#each),*]))
        };
        let owned = |name: &str| quote!(::core::convert::From::from(#name));
        let name = owned(name);
        let definition = if self.is_enum {
            let variants = self.shapes.iter().zip(0_u64..).map(|(shape, position)| {
                let (cfgs, name, list) = (&shape.cfgs, owned(&shape.name), list(shape));
                quote!(#cfgs #schema::Variant { name: #name, position: #position, fields: #list })
            });
            quote!(Enum { name: #name, variants: ::core::convert::From::from([#(#variants),*]) })
        } else {
            let list = list(&self.shapes[0]);
            quote!(Struct { name: #name, fields: #list })
        };
        quote! {
            fn describe_tuple(#definitions: &mut #schema::Definitions) -> #schema::Type {
                let id = ::core::any::TypeId::of::<Self>();
                #definitions.define(id, |#definitions| #schema::Definition::#definition, #history)
            }
        }
    }
}
