//! Picks the form in which each field is encoded.
//!
//! Only the compiler knows what a name such as `Vec` or `Word` stands for. So this offers it every
//! choice for each part of the type as it is written, and method resolution takes the first that fits.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{GenericArgument, Generics, PathArguments, PathSegment, Type};

use super::shape::Field;
use crate::support::{Dependency, generated};

/// Those whose arguments are all sure to be types.
const CONTAINERS: [&str; 12] = [
    "Arc",
    "BTreeMap",
    "BTreeSet",
    "BinaryHeap",
    "Box",
    "HashMap",
    "HashSet",
    "LinkedList",
    "Option",
    "Result",
    "Vec",
    "VecDeque",
];

/// A function that returns the field's form. If it has none, this is where the one error is.
pub fn function(core: &Dependency, generics: &Generics, field: &Field) -> TokenStream {
    let Field { ty, cfgs, form, serde, .. } = field;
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
    let picked = Picker { fields: &fields, generics }.pick(ty, &last);
    quote_spanned! {place=>
        #cfgs
        #[inline(always)]
        fn #form() -> impl #fields::Form<#ty> {
            use #fields::choices::*;
            #picked
        }
    }
}

/// An expression for the form of a type that is no field.
pub fn form_of(core: &Dependency, generics: &Generics, ty: &Type) -> TokenStream {
    let place = generated(ty.span());
    let core = core.at(place);
    let fields = quote_spanned!(place=> #core::macro_support::fields);
    let last = quote_spanned!(place=> #fields::NoForm);
    let picked = Picker { fields: &fields, generics }.pick(ty, &last);
    quote_spanned!(place=> {
        use #fields::choices::*;
        #picked
    })
}

struct Picker<'a> {
    /// The path of what the generated code calls.
    fields: &'a TokenStream,
    generics: &'a Generics,
}

impl Picker<'_> {
    fn pick(&self, ty: &Type, last: &TokenStream) -> TokenStream {
        let (fields, parts) = (self.fields, self.parts(ty));
        let forms = parts.iter().map(|part| self.pick(part, &quote!(#fields::NoForm)));
        let is_altered = if parts.is_empty() { quote!(false) } else { self.is_altered(ty) };
        quote_spanned! {generated(ty.span())=>
            (&&&&#fields::pick::<#ty, _, _>((#(#forms,)*), #is_altered, #last)).form()
        }
    }

    /// Whether serde's attributes can alter the type, or any that is written inside it.
    fn is_altered(&self, ty: &Type) -> TokenStream {
        let (fields, parts) = (self.fields, self.parts(ty));
        let parts = parts.into_iter().map(|part| self.is_altered(part));
        quote!(#fields::Is::<#ty>::ALTERED #(|| #parts)*)
    }

    /// The types written directly inside this one. In `Box<[T]>`, that is `T`.
    fn parts<'t>(&self, ty: &'t Type) -> Vec<&'t Type> {
        match ty {
            Type::Group(group) => self.parts(&group.elem),
            Type::Paren(paren) => self.parts(&paren.elem),
            Type::Array(array) => vec![&array.elem],
            Type::Tuple(tuple) => tuple.elems.iter().collect(),
            Type::Path(path) => {
                path.path.segments.last().map_or(Vec::new(), |it| self.arguments(it))
            }
            _ => Vec::new(),
        }
    }

    fn arguments<'t>(&self, PathSegment { ident, arguments }: &'t PathSegment) -> Vec<&'t Type> {
        let PathArguments::AngleBracketed(list) = arguments else { return Vec::new() };
        let is_container = CONTAINERS.iter().any(|name| ident == name);
        let types = list.args.iter().filter_map(|argument| match argument {
            GenericArgument::Type(Type::Slice(slice)) => Some(&*slice.elem),
            GenericArgument::Type(ty) if is_container || !self.may_be_constant(ty) => Some(ty),
            _ => None,
        });
        types.collect()
    }

    /// Only its capitals tell the `SIZE` of `ArrayVec<u8, SIZE>` from a type.
    fn may_be_constant(&self, ty: &Type) -> bool {
        match ty {
            Type::Group(group) => self.may_be_constant(&group.elem),
            Type::Path(path) => path.path.get_ident().is_some_and(|name| {
                !name.to_string().contains(char::is_lowercase)
                    && self.generics.type_params().all(|param| param.ident != *name)
            }),
            _ => false,
        }
    }
}
