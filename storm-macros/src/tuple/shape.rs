//! The fields of a struct, or of each variant of an enum.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Fields, Member, Type, Variant};

use crate::support::cfgs;

/// A struct, or one variant of an enum.
pub struct Shape {
    path: TokenStream,
    pub name: String,
    pub cfgs: TokenStream,
    pub has_names: bool,
    pub fields: Vec<Field>,
}

pub struct Field {
    pub member: Member,
    pub name: String,
    pub cfgs: TokenStream,
    pub ty: Type,
    /// What [`Shape::pattern`] calls it.
    pub binding: Ident,
    pub redacted: bool,
}

/// Also removes the fields' `#[redact]` marks.
pub fn read(input: &mut DeriveInput) -> syn::Result<Vec<Shape>> {
    match &mut input.data {
        Data::Struct(data) => {
            Ok(vec![Shape::read(quote!(Self), &input.ident, &[], &mut data.fields)])
        }
        Data::Enum(data) => {
            let variants =
                data.variants.iter_mut().map(|Variant { ident, attrs, fields, .. }| {
                    Shape::read(quote!(Self::#ident), ident, attrs, fields)
                });
            Ok(variants.collect())
        }
        Data::Union(data) => {
            Err(syn::Error::new_spanned(data.union_token, "a union cannot be a tuple; use an enum"))
        }
    }
}

impl Shape {
    fn read(path: TokenStream, name: &Ident, attrs: &[Attribute], fields: &mut Fields) -> Self {
        let members: Vec<_> = fields.members().collect();
        let has_names = matches!(fields, Fields::Named(_));
        let fields = fields.iter_mut().zip(members).enumerate().map(|(at, (field, member))| {
            let marks = field.attrs.extract_if(.., |attr| attr.path().is_ident("redact")).count();
            let name = field.ident.as_ref().map_or(at.to_string(), |name| name.unraw().to_string());
            let binding = format_ident!("field_{at}", span = Span::mixed_site());
            let (cfgs, ty) = (cfgs(&field.attrs), field.ty.clone());
            Field { member, name, cfgs, ty, binding, redacted: marks > 0 }
        });
        let name = name.unraw().to_string();
        Self { path, name, cfgs: cfgs(attrs), has_names, fields: fields.collect() }
    }

    /// The start of a match arm that borrows every field.
    pub fn pattern(&self) -> TokenStream {
        let Self { path, cfgs, fields, .. } = self;
        let fields = fields
            .iter()
            .map(|Field { member, cfgs, binding, .. }| quote!(#cfgs #member: ref #binding));
        quote!(#cfgs #path { #(#fields),* })
    }
}
