//! `#[tuple]`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Fields, Generics, Member, Path, Token, Type, parse_quote};

use crate::support::{Dependency, written};

const DERIVED: [&str; 4] = ["Clone", "Debug", "Serialize", "Deserialize"];

/// A struct, or one variant of an enum.
struct Shape {
    path: TokenStream,
    name: String,
    has_names: bool,
    fields: Vec<Field>,
}

struct Field {
    member: Member,
    name: String,
    ty: Type,
    binding: Ident,
    redacted: bool,
}

pub fn expand(args: TokenStream, item: TokenStream) -> TokenStream {
    try_expand(args, item.clone()).unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote!(#error #item)
    })
}

fn try_expand(args: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let core = Dependency::core()?;
    let is_key = args.to_string() == "key";
    if !is_key && !args.is_empty() {
        return Err(syn::Error::new_spanned(args, "the only option of `#[tuple]` is `key`"));
    }
    let mut input: DeriveInput = syn::parse2(item)
        .map_err(|error| syn::Error::new(error.span(), "`#[tuple]` goes on a struct or an enum"))?;
    if let Some(lifetime) = input.generics.lifetimes().next() {
        let message = "a tuple cannot borrow, since it moves between threads; use owned fields";
        return Err(syn::Error::new_spanned(lifetime, message));
    }
    let shapes = shapes(&mut input)?;
    input.attrs.iter_mut().try_for_each(drop_our_derives)?;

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
    let debug = debug_impl(&input, &shapes);
    let tuple = tuple_impl(&core, &input, &shapes);
    let key = is_key.then(|| key_impl(&core, &input, &shapes));
    Ok(quote! {
        #[derive(::core::clone::Clone, #serde::Serialize, #serde::Deserialize)]
        #[serde(crate = #serde_path, bound(serialize = #serialize, deserialize = #deserialize))]
        #input
        #debug
        #tuple
        #key
    })
}

fn drop_our_derives(attr: &mut Attribute) -> syn::Result<()> {
    if attr.path().is_ident("derive") {
        let derives = attr.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated)?;
        let is_ours = |path: &Path| {
            path.segments.last().is_some_and(|last| DERIVED.iter().any(|ours| last.ident == ours))
        };
        let others = derives.iter().filter(|path| !is_ours(path));
        *attr = parse_quote!(#[derive(#(#others),*)]);
    }
    Ok(())
}

/// Reads the fields, and removes their `#[redact]` marks.
fn shapes(input: &mut DeriveInput) -> syn::Result<Vec<Shape>> {
    let shape = |path, name: &Ident, fields: &mut Fields| {
        let members: Vec<_> = fields.members().collect();
        let has_names = matches!(fields, Fields::Named(_));
        let fields = fields.iter_mut().zip(members).enumerate().map(|(at, (field, member))| {
            let marks = field.attrs.extract_if(.., |attr| attr.path().is_ident("redact")).count();
            let name = field.ident.as_ref().map_or(at.to_string(), |name| name.unraw().to_string());
            let binding = format_ident!("field_{at}", span = Span::mixed_site());
            Field { member, name, ty: field.ty.clone(), binding, redacted: marks > 0 }
        });
        Shape { path, name: name.unraw().to_string(), has_names, fields: fields.collect() }
    };
    match &mut input.data {
        Data::Struct(data) => Ok(vec![shape(quote!(Self), &input.ident, &mut data.fields)]),
        Data::Enum(data) => Ok(data
            .variants
            .iter_mut()
            .map(|syn::Variant { ident, fields, .. }| shape(quote!(Self::#ident), ident, fields))
            .collect()),
        Data::Union(data) => {
            Err(syn::Error::new_spanned(data.union_token, "a union cannot be a tuple; use an enum"))
        }
    }
}

impl Shape {
    fn pattern(&self) -> TokenStream {
        let path = &self.path;
        let fields =
            self.fields.iter().map(|Field { member, binding, .. }| quote!(#member: ref #binding));
        quote!(#path { #(#fields),* })
    }
}

fn impl_header(input: &DeriveInput, name: TokenStream, bounds: TokenStream) -> TokenStream {
    let mut generics: Generics = input.generics.clone();
    for param in input.generics.type_params().map(|param| &param.ident) {
        generics.make_where_clause().predicates.push(parse_quote!(#param: #bounds));
    }
    let (ident, (params, arguments, clause)) = (&input.ident, generics.split_for_impl());
    quote!(#[automatically_derived] impl #params #name for #ident #arguments #clause)
}

fn debug_impl(input: &DeriveInput, shapes: &[Shape]) -> TokenStream {
    let header = impl_header(input, quote!(::core::fmt::Debug), quote!(::core::fmt::Debug));
    let arms = shapes.iter().map(|shape| {
        let (pattern, name) = (shape.pattern(), &shape.name);
        let fields = shape.fields.iter().map(|Field { name, binding, redacted, .. }| {
            let label = shape.has_names.then(|| quote!(#name,));
            let value = if *redacted {
                quote!(&::core::format_args!("<redacted>"))
            } else {
                quote!(#binding)
            };
            quote!(.field(#label #value))
        });
        let begin = if shape.has_names { quote!(debug_struct) } else { quote!(debug_tuple) };
        quote!(#pattern => f.#begin(#name) #(#fields)* .finish())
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

fn tuple_impl(core: &Dependency, input: &DeriveInput, shapes: &[Shape]) -> TokenStream {
    let serde = quote!(#core::macro_support::serde);
    let bounds = quote! {
        ::core::clone::Clone + ::core::fmt::Debug + ::core::marker::Send
            + #serde::Serialize + #serde::de::DeserializeOwned + 'static
    };
    let header = impl_header(input, quote!(#core::Tuple), bounds);
    let fields = if matches!(input.data, Data::Struct(_)) { &shapes[0].fields[..] } else { &[] };
    let specs = fields.iter().map(|Field { name, ty, redacted, .. }| {
        let type_name = written(ty);
        quote!(#core::FieldSpec { name: #name, type_name: #type_name, redacted: #redacted })
    });
    let arms = fields.iter().enumerate().map(|(at, Field { member, .. })| {
        let spec = quote!(&<Self as #core::Tuple>::FIELDS[#at]);
        quote!(#at => ::core::option::Option::Some((&&#core::macro_support::Probe(&self.#member)).to_field(#spec)))
    });
    quote! {
        #header {
            const FIELDS: &'static [#core::FieldSpec] = &[#(#specs),*];

            fn field_at(&self, position: usize) -> ::core::option::Option<#core::Field<'_>> {
                #[allow(unused_imports)]
                use #core::macro_support::{KeyField as _, OtherField as _};
                match position {
                    #(#arms,)*
                    _ => ::core::option::Option::None,
                }
            }
        }
    }
}

fn key_impl(core: &Dependency, input: &DeriveInput, shapes: &[Shape]) -> TokenStream {
    let header = impl_header(input, quote!(#core::Key), quote!(#core::Key + 'static));
    let hasher = Ident::new("hasher", Span::mixed_site());
    let arms = shapes.iter().zip(0_u64..).map(|(shape, variant)| {
        let pattern = shape.pattern();
        let variant =
            matches!(input.data, Data::Enum(_)).then(|| quote!(#hasher.write_number(#variant);));
        let writes = shape.fields.iter().map(|Field { ty, binding, .. }| {
            quote_spanned!(ty.span()=> <#ty as #core::Key>::write_key(#binding, #hasher);)
        });
        quote!(#pattern => { #variant #(#writes)* })
    });
    quote! {
        #header {
            type Kind = Self;

            #[inline]
            fn write_key(&self, #hasher: &mut #core::KeyHasher) {
                match *self { #(#arms)* }
            }
        }
    }
}
