//! `topology!`. The macro checks what the tokens reveal, and leaves the types to the compiler.

mod check;
mod expand;
mod parse;

use proc_macro2::TokenStream;
use quote::quote;

use crate::support::Dependency;

pub fn expand(input: TokenStream) -> TokenStream {
    let core = match Dependency::core() {
        Ok(core) => core,
        Err(error) => return error.into_compile_error(),
    };
    let expanded = syn::parse2(input).and_then(|topology| {
        check::check(&topology)?;
        expand::expand(&core, &topology)
    });
    expanded.unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote!({ #error #core::TopologyBuilder::new().build() })
    })
}
