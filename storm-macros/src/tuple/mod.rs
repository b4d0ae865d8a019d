//! `#[tuple]`.

mod attributes;
mod codec;
mod derives;
pub mod forms;
mod history;
mod impls;
mod redact;
mod shape;
mod time;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{DeriveInput, Member};

use self::attributes::Options;
use self::shape::Field;
use crate::support::{Dependency, Errors};

pub fn expand(args: TokenStream, item: TokenStream) -> TokenStream {
    let Ok(mut input) = syn::parse2::<DeriveInput>(item.clone()) else {
        let error = syn::Error::new(Span::call_site(), "`#[tuple]` goes on a struct or an enum");
        return error.into_compile_error().into_iter().chain(item).collect();
    };
    let mut errors = Errors::default();
    let options = Options::read(args, &mut errors);
    let expanded = try_expand(&mut input, &options, &mut errors).unwrap_or_else(|error| {
        errors.add(error);
        quote!(#input)
    });
    let errors = errors.into_result().err().map(syn::Error::into_compile_error);
    quote!(#errors #expanded)
}

/// Adds to `errors` what need not stop the type from being a tuple, and returns what must.
fn try_expand(
    input: &mut DeriveInput,
    options: &Options,
    errors: &mut Errors,
) -> syn::Result<TokenStream> {
    let shapes = shape::read(input, errors)?;
    let core = Dependency::core()?;
    if let Some(lifetime) = input.generics.lifetimes().next() {
        let message = "a tuple cannot borrow, since it moves between threads; use owned fields";
        return Err(syn::Error::new_spanned(lifetime, message));
    }
    input.attrs.iter_mut().for_each(derives::drop_ours);
    let derived_above = derives::above();
    let lacks = |name: &str| derived_above.iter().all(|derived| derived != name);
    let redacted = shapes.iter().flat_map(|shape| &shape.fields).find(|field| field.redacted);
    let showing = ["Debug", "Serialize"].into_iter().find(|name| !lacks(name));
    if let Some((Field { ty, member, .. }, name)) = redacted.zip(showing) {
        let message = format!(
            "the `{name}` derived above `#[tuple]` would show this field; remove that derive"
        );
        match member {
            Member::Named(name) => errors.at(name, message),
            Member::Unnamed(_) => errors.at(ty, message),
        }
    }

    let clone = lacks("Clone").then(|| quote!(#[derive(::core::clone::Clone)]));
    let serde = impls::serde(&core, input, lacks);
    let debug = lacks("Debug").then(|| impls::debug(input, &shapes));
    let times = time::fields(&shapes, errors);
    let history = history::function(&core, input, &shapes, options.former.as_ref());
    let tuple = impls::tuple(&core, input, &shapes, &time::items(&core, &times), &history);
    let timed = time::timed(&core, input, &times);
    let forms = impls::forms(&core, input, &shapes);
    let key = options.is_key.then(|| impls::key(&core, input, &shapes));
    let wrappers = lacks("Serialize").then(|| redact::tell_serde(&core, input, &shapes));
    Ok(quote!(#clone #serde #input #wrappers #debug #tuple #timed #forms #key))
}
