//! `topology!`. The macro checks what the tokens reveal, and leaves the types to the compiler.

mod check;
mod expand;
mod key_field;
mod parse;

use proc_macro2::TokenStream;
use quote::quote;

use self::parse::Topology;
use crate::support::Dependency;

pub fn expand(input: TokenStream) -> TokenStream {
    let core = match Dependency::core() {
        Ok(core) => core,
        Err(error) => return error.into_compile_error(),
    };
    let topology = match syn::parse2(input) {
        Ok(topology) => topology,
        Err(error) => return stand_in(&core, &Topology::default(), error),
    };
    check::check(&topology)
        .and_then(|()| expand::expand(&core, &topology))
        .unwrap_or_else(|errors| stand_in(&core, &topology, errors))
}

/// Reports the errors in an expression of the right type. It keeps the user's expressions, or else
/// what only they use would be called unused.
fn stand_in(core: &Dependency, topology: &Topology, errors: syn::Error) -> TokenStream {
    let errors = errors.into_iter().map(syn::Error::into_compile_error);
    let expressions = topology.expressions();
    quote!({
        #(let _ = #errors;)*
        #(let _ = #expressions;)*
        #core::TopologyBuilder::new().build()
    })
}
