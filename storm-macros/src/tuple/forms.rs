//! Picks the form in which each field is encoded.
//!
//! Only the compiler knows what a name such as `Vec` or `Word` stands for. So this offers it every
//! choice for each part of the type as it is written, and method resolution takes the first that fits.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{GenericArgument, PathArguments, Type};

use super::shape::Field;
use crate::support::{Dependency, generated};

/// A function that returns the field's form. If it has none, this is where the one error is.
pub fn function(core: &Dependency, Field { ty, cfgs, form, serde, .. }: &Field) -> TokenStream {
    let place = generated(ty.span());
    let core = core.at(place);
    let fields = quote_spanned!(place=> #core::macro_support::fields);
    let last = match serde.functions() {
        Some((write, read)) => quote! {
            #fields::With::<#ty> {
                write: |value, out| #write(value, out),
                read: |input| #read(input),
                size: |value, sizer| #write(value, sizer),
            }
        },
        None => quote!(#fields::NoForm),
    };
    let picked = pick(&fields, ty, &last);
    quote_spanned! {place=>
        #cfgs
        #[inline(always)]
        fn #form() -> impl #fields::Form<#ty> {
            use #fields::choices::*;
            #picked
        }
    }
}

fn pick(fields: &TokenStream, ty: &Type, last: &TokenStream) -> TokenStream {
    let parts = parts(ty);
    let forms = parts.iter().map(|part| pick(fields, part, &quote!(#fields::NoForm)));
    let is_altered = if parts.is_empty() { quote!(false) } else { is_altered(fields, ty) };
    quote_spanned! {generated(ty.span())=>
        (&&&&#fields::pick::<#ty, _, _>((#(#forms,)*), #is_altered, #last)).form()
    }
}

/// Whether serde's attributes can alter the type, or any that is written inside it.
fn is_altered(fields: &TokenStream, ty: &Type) -> TokenStream {
    let parts = parts(ty).into_iter().map(|part| is_altered(fields, part));
    quote!(#fields::Is::<#ty>::ALTERED #(|| #parts)*)
}

/// The types written directly inside this one. In `Box<[T]>`, that is `T`.
fn parts(ty: &Type) -> Vec<&Type> {
    let parts = match ty {
        Type::Group(group) => return parts(&group.elem),
        Type::Paren(paren) => return parts(&paren.elem),
        Type::Array(array) => vec![&*array.elem],
        Type::Tuple(tuple) => tuple.elems.iter().collect(),
        Type::Path(path) => match path.path.segments.last().map(|last| &last.arguments) {
            Some(PathArguments::AngleBracketed(list)) => {
                list.args.iter().filter_map(as_type).collect()
            }
            _ => Vec::new(),
        },
        _ => Vec::new(),
    };
    parts
        .into_iter()
        .map(|part| if let Type::Slice(slice) = part { &slice.elem } else { part })
        .collect()
}

fn as_type(argument: &GenericArgument) -> Option<&Type> {
    if let GenericArgument::Type(ty) = argument { Some(ty) } else { None }
}
