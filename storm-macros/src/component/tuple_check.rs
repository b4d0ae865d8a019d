//! Reports a type that is not a tuple once, where it is first written.
//!
//! Left alone, the compiler would repeat that for every impl and edge that relies on it. So one
//! constant checks each type, and generated code reaches the type only through that constant.

use std::collections::HashSet;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{Generics, Type};

use super::model::Component;
use super::param::{StateParam, input_type, type_argument};
use crate::support::{Dependency, mentions, written};

pub struct TupleChecks<'a> {
    core: &'a Dependency,
    tuples: Vec<&'a Type>,
    /// The keys of its states, which are checked in the same way.
    keys: Vec<&'a Type>,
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

        let is_named = |ty: &&Type| !parameters.iter().any(|it| mentions(ty.to_token_stream(), it));
        let distinct = |types: &mut dyn Iterator<Item = &'a Type>| {
            let mut seen = HashSet::new();
            types.filter(is_named).filter(|ty| seen.insert(written(ty))).collect()
        };
        let keys = distinct(&mut component.states().into_iter().filter_map(StateParam::key));
        Self { core, tuples: distinct(&mut inputs.chain(outputs)), keys }
    }

    pub fn covers(&self, tuple: &Type) -> bool {
        self.constant(tuple).is_some()
    }

    /// `ty`, or an erroneous type if `tuple` is not a tuple.
    pub fn guard(&self, ty: &impl ToTokens, tuple: Option<&Type>) -> TokenStream {
        self.behind(ty, tuple.and_then(|tuple| self.constant(tuple)))
    }

    /// The same if `key` cannot be a key of state.
    pub fn guard_key(&self, ty: &impl ToTokens, key: Option<&Type>) -> TokenStream {
        self.behind(ty, key.and_then(|key| constant_among(&self.keys, key, "KEY")))
    }

    fn behind(&self, ty: &impl ToTokens, constant: Option<Ident>) -> TokenStream {
        let core = self.core;
        match constant {
            Some(constant) => quote!(#core::macro_support::Checked<#ty, #constant>),
            None => ty.to_token_stream(),
        }
    }

    fn constant(&self, tuple: &Type) -> Option<Ident> {
        constant_among(&self.tuples, tuple, "TUPLE")
    }
}

fn constant_among(checked: &[&Type], ty: &Type, what: &str) -> Option<Ident> {
    let at = checked.iter().position(|known| written(known) == written(ty))?;
    Some(format_ident!("IS_{what}_{at}"))
}

impl ToTokens for TupleChecks<'_> {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let core = self.core;
        for tuple in &self.tuples {
            let constant = self.constant(tuple);
            tokens.extend(
                quote!(const #constant: bool = #core::macro_support::is_tuple::<#tuple>();),
            );
        }
        for key in &self.keys {
            let constant = constant_among(&self.keys, key, "KEY");
            tokens.extend(
                quote!(const #constant: bool = #core::macro_support::state::is_key::<#key>();),
            );
        }
    }
}
