//! Reports a type that is not a tuple once, where it is first written.
//!
//! Left alone, the compiler would repeat that for every impl and edge that relies on it. So one
//! constant checks each type, and generated code reaches the type only through that constant.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{Generics, Type};

use super::method::{input_type, type_argument};
use super::model::Component;
use crate::support::{Dependency, mentions, written};

pub struct TupleChecks<'a> {
    core: &'a Dependency,
    tuples: Vec<&'a Type>,
}

impl<'a> TupleChecks<'a> {
    /// Leaves out the types that a free constant might not be able to name.
    pub fn new(core: &'a Dependency, component: &'a Component, generics: &Generics) -> Self {
        let inputs = component.mains.iter().filter(|main| main.cfgs.is_empty());
        let inputs = inputs.filter(|main| main.sig.generics.params.is_empty());
        let inputs = inputs.filter_map(|main| Some(input_type(main.value()?).0));
        let outputs = component.streams.iter().filter_map(|stream| type_argument(&stream.ty, 0));
        let mut parameters: Vec<_> =
            generics.type_params().map(|it| it.ident.to_string()).collect();
        parameters.extend(generics.const_params().map(|it| it.ident.to_string()));
        parameters.push("Self".into());

        let mut checks = Self { core, tuples: Vec::new() };
        for tuple in inputs.chain(outputs) {
            let is_generic = parameters.iter().any(|name| mentions(tuple.to_token_stream(), name));
            if !is_generic && !checks.covers(tuple) {
                checks.tuples.push(tuple);
            }
        }
        checks
    }

    pub fn covers(&self, tuple: &Type) -> bool {
        self.constant(tuple).is_some()
    }

    /// `ty`, or an erroneous type if `tuple` is not a tuple.
    pub fn guard(&self, ty: &impl ToTokens, tuple: Option<&Type>) -> TokenStream {
        let core = self.core;
        match tuple.and_then(|tuple| self.constant(tuple)) {
            Some(constant) => quote!(#core::macro_support::Checked<#ty, #constant>),
            None => ty.to_token_stream(),
        }
    }

    fn constant(&self, tuple: &Type) -> Option<Ident> {
        let at = self.tuples.iter().position(|known| written(known) == written(tuple))?;
        Some(format_ident!("IS_TUPLE_{at}"))
    }
}

impl ToTokens for TupleChecks<'_> {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        for tuple in &self.tuples {
            let (core, constant) = (self.core, self.constant(tuple));
            tokens.extend(
                quote!(const #constant: bool = #core::macro_support::is_tuple::<#tuple>();),
            );
        }
    }
}
