//! The fields of a struct, or of each variant of an enum.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Fields, Member, Type, Variant};

use super::attributes::{Marks, Serde};
use crate::support::{Errors, cfgs};

/// A struct, or one variant of an enum.
pub struct Shape {
    pub path: TokenStream,
    pub name: String,
    pub cfgs: TokenStream,
    pub serde: Serde,
    pub has_names: bool,
    pub marks: Marks,
    pub fields: Vec<Field>,
}

pub struct Field {
    pub member: Member,
    pub name: String,
    pub cfgs: TokenStream,
    pub ty: Type,
    /// What [`Shape::pattern`] calls it.
    pub binding: Ident,
    /// The function that returns its form.
    pub form: Ident,
    pub redacted: bool,
    pub marks: Marks,
    /// Its `#[time]`, if it has that.
    pub time_mark: Option<Attribute>,
    pub serde: Serde,
}

/// Also removes the fields' `#[redact]`, `#[time]` and `#[tuple(..)]` marks.
pub fn read(input: &mut DeriveInput, errors: &mut Errors) -> syn::Result<Vec<Shape>> {
    match &mut input.data {
        Data::Struct(data) => {
            let fields = read_fields(0, &mut data.fields, errors);
            Ok(vec![Shape::new(quote!(Self), &input.ident, &[], &data.fields, fields)])
        }
        Data::Enum(data) => {
            let variants = data.variants.iter_mut().enumerate().map(|(at, variant)| {
                let fields = read_fields(at, &mut variant.fields, errors);
                let marks = Marks::of_variant(&mut variant.attrs, errors);
                let Variant { ident, attrs, .. } = &*variant;
                Shape {
                    marks,
                    ..Shape::new(quote!(Self::#ident), ident, attrs, &variant.fields, fields)
                }
            });
            Ok(variants.collect())
        }
        Data::Union(data) => {
            Err(syn::Error::new_spanned(data.union_token, "a union cannot be a tuple; use an enum"))
        }
    }
}

fn read_fields(variant: usize, fields: &mut Fields, errors: &mut Errors) -> Vec<Field> {
    let members: Vec<_> = fields.members().collect();
    let fields = fields.iter_mut().zip(members).enumerate().map(|(at, (field, member))| {
        let marks = field.attrs.extract_if(.., |attr| attr.path().is_ident("redact")).count();
        Field {
            member,
            name: field.ident.as_ref().map_or(at.to_string(), |name| name.unraw().to_string()),
            cfgs: cfgs(&field.attrs),
            ty: field.ty.clone(),
            binding: format_ident!("field_{at}", span = Span::mixed_site()),
            form: format_ident!("__form_{variant}_{at}"),
            redacted: marks > 0,
            time_mark: field.attrs.extract_if(.., |attr| attr.path().is_ident("time")).last(),
            marks: Marks::of_field(&mut field.attrs, errors),
            serde: Serde::read(&field.attrs),
        }
    });
    fields.collect()
}

impl Shape {
    fn new(
        path: TokenStream,
        name: &Ident,
        attrs: &[Attribute],
        declared: &Fields,
        fields: Vec<Field>,
    ) -> Self {
        let (name, has_names) = (name.unraw().to_string(), matches!(declared, Fields::Named(_)));
        Self {
            path,
            name,
            cfgs: cfgs(attrs),
            serde: Serde::read(attrs),
            has_names,
            marks: Marks::default(),
            fields,
        }
    }

    /// The fields that reach other workers.
    pub fn sent(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(|field| !field.marks.is_skipped)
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
