//! Generates what a `#[time]` field gives a tuple.

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{DeriveInput, Meta, parse_quote, parse_quote_spanned};

use super::shape::{Field, Shape};
use crate::support::{Dependency, Errors};

/// The marked field of each shape, or nothing if there are none or the marks are wrong.
pub fn fields<'a>(shapes: &'a [Shape], errors: &mut Errors) -> Vec<(&'a Shape, &'a Field)> {
    let marked = |shape: &'a Shape| shape.fields.iter().filter(|field| field.time_mark.is_some());
    let Some(first) = shapes.iter().flat_map(marked).next() else { return Vec::new() };
    let mut fields = Vec::new();
    for shape in shapes {
        let (field, message) = match marked(shape).collect::<Vec<_>>()[..] {
            [] => (first, format!("the variant `{}` needs a `#[time]` field too", shape.name)),
            [field] if field.marks.is_skipped => {
                (field, "a skipped field would lose its time between workers".into())
            }
            [field] if has_options(field) && !is_exclusive(field) => {
                (field, "the only option of `#[time]` is `exclusive`".into())
            }
            [field] => {
                fields.push((shape, field));
                continue;
            }
            [_, second, ..] => (second, "a tuple has one event time; remove this mark".into()),
        };
        errors.at(&field.time_mark, message);
    }
    fields.truncate(if fields.len() == shapes.len() { shapes.len() } else { 0 });
    fields
}

fn has_options(field: &Field) -> bool {
    field.time_mark.as_ref().is_some_and(|mark| !matches!(mark.meta, Meta::Path(_)))
}

fn is_exclusive(field: &Field) -> bool {
    let options = field.time_mark.as_ref().and_then(|mark| mark.meta.require_list().ok());
    options.is_some_and(|options| options.tokens.to_string() == "exclusive")
}

/// The items of `Tuple`. Whether a generic tuple has a time depends on its field's type.
pub fn items(core: &Dependency, fields: &[(&Shape, &Field)]) -> TokenStream {
    if fields.is_empty() {
        return quote!();
    }
    let has_time = fields.iter().map(
        |(Shape { cfgs, .. }, Field { ty, .. })| quote!(#cfgs <#ty as #core::Tuple>::HAS_TIME),
    );
    let arms = fields.iter().map(|(shape, field)| {
        let (pattern, binding) = (shape.pattern(), &field.binding);
        let before = is_exclusive(field)
            .then(|| quote!(.map(|end| end - ::core::time::Duration::from_millis(1))));
        quote!(#pattern => #core::Tuple::time_of(#binding) #before)
    });
    quote! {
        const HAS_TIME: bool = #core::macro_support::all(&[#(#has_time),*]);

        #[inline(always)]
        fn time_of(tuple: &Self) -> ::core::option::Option<#core::Timestamp> {
            match *tuple { #(#arms,)* }
        }
    }
}

pub fn timed(core: &Dependency, input: &DeriveInput, fields: &[(&Shape, &Field)]) -> TokenStream {
    if fields.is_empty() {
        return quote!();
    }
    let mut generics = input.generics.clone();
    let predicates = &mut generics.make_where_clause().predicates;
    for param in input.generics.type_params().map(|param| &param.ident) {
        predicates.push(parse_quote!(#param: #core::Tuple));
    }
    for (_, Field { ty, .. }) in fields.iter().filter(|(shape, _)| shape.cfgs.is_empty()) {
        let core = core.at(ty.span());
        predicates.push(parse_quote_spanned!(ty.span()=> #ty: #core::Timed));
    }
    let (ident, (params, arguments, clause)) = (&input.ident, generics.split_for_impl());
    quote! {
        #[automatically_derived]
        #[diagnostic::do_not_recommend]
        impl #params #core::Timed for #ident #arguments #clause {}
    }
}
