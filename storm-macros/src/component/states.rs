//! The parameters that hold state: where each kind may appear, and the fields that they become.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::Generics;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::method::Method;
use super::param::{Param, StateKind, StateParam};
use crate::support::{Dependency, Errors, Kind, generated, written};
use crate::tuple::forms::form_of;

/// Reports the first thing that is wrong, if anything is, and names the parameters written `_`.
pub fn check(kind: Kind, mains: &mut [Method], others: &mut [Method], errors: &mut Errors) {
    let named = mains.iter().chain(&*others).flat_map(Method::states);
    let named: Vec<_> = named.filter_map(|it| Some((written(&it.ty), it.name.clone()?))).collect();
    for param in mains.iter_mut().chain(&mut *others).flat_map(|method| &mut method.params) {
        if let Param::State(StateParam { name: name @ None, ty, .. }) = param {
            *name = named.iter().find(|(twin, _)| *twin == written(ty)).map(|it| it.1.clone());
        }
    }
    let is_async = mains.first().is_some_and(|main| main.sig.asyncness.is_some());
    let all = || mains.iter().chain(&*others).flat_map(Method::states);
    for (at, method) in mains.iter().chain(&*others).enumerate() {
        for state in method.states() {
            let problem = misplaced(kind, state, method, at < mains.len(), is_async)
                .or_else(|| clash(state, method, all()))
                .or_else(|| unfed(state, at < mains.len(), mains));
            if let Some(problem) = problem {
                return errors.at(&state.ty, problem);
            }
        }
    }
}

fn misplaced(
    kind: Kind,
    state: &StateParam,
    method: &Method,
    is_main: bool,
    is_async: bool,
) -> Option<String> {
    let name = &method.sig.ident;
    Some(match (kind, state.kind) {
        (Kind::Spout, StateKind::Position) if is_main => return None,
        (Kind::Spout, StateKind::Position) => {
            format!("`{name}` cannot take the position; only `next_tuple` does")
        }
        (Kind::Spout, _) => "a spout has no keys; keep its place in a `&mut Position<P>`".into(),
        (Kind::Bolt, StateKind::Position) => "only a spout has a `Position`; use a `State`".into(),
        _ if is_async => {
            "an async bolt cannot take state, because its calls overlap; keep the state \
                          in a plain bolt before or after it"
                .into()
        }
        _ if !method.role.emits => {
            format!("`{name}` cannot take state; use it in the input methods, `tick` or `finish`")
        }
        (_, StateKind::Table) if state.is_mut && !is_main => format!(
            "only an input `by all` may change a `SharedTable`, so that every task has the same; \
             take it as `&` in `{name}`"
        ),
        _ => return None,
    })
}

fn clash<'a>(
    state: &StateParam,
    method: &Method,
    mut all: impl Iterator<Item = &'a StateParam>,
) -> Option<String> {
    let Some(name) = &state.name else {
        return Some("state is saved under its parameter's name; give this one".into());
    };
    let first = all.find(|other| other.name == state.name).expect("it is among them");
    if written(&first.ty) != written(&state.ty) {
        let first = written(&first.ty);
        return Some(format!(
            "the state `{name}` is `{first}` elsewhere; rename this one, or match it"
        ));
    }
    let mut earlier = method.states().take_while(|other| !std::ptr::eq(*other, state));
    let keys = |it: &StateParam| it.key().map(written);
    let fills = |it: &StateParam| it.kind == StateKind::Table && it.is_mut;
    earlier.find_map(|other| {
        match (other.kind, state.kind) {
        _ if other.name == state.name => Some(format!("the method already takes state `{name}`")),
        (StateKind::Position, _) => Some("a spout has one `Position`; make it a tuple".into()),
        (StateKind::Keyed, StateKind::Keyed)
            if keys(other) != keys(state) && ["execute", "timer"].contains(&method.role.name) =>
        {
            Some(format!("a call has one key, here a `{}`; use that type", keys(other)?))
        }
        (StateKind::Keyed, _) | (_, StateKind::Keyed) if fills(other) || fills(state) => Some(
            "an input is either keyed or `by all`; take the `SharedTable` as `&`, and fill it from \
             another `#[input]` method"
                .into(),
        ),
        _ => None,
    }
    })
}

/// A state that no input changes would always be empty. Most likely its name is misspelt.
fn unfed(state: &StateParam, is_main: bool, mains: &[Method]) -> Option<String> {
    let name = state.name.as_ref().filter(|_| state.kind != StateKind::Position)?;
    let mut fed = mains.iter().flat_map(Method::states);
    let is_fed = fed.any(|it| it.name == state.name && (it.is_mut || !is_main));
    (!is_fed).then(|| {
        format!(
            "no input method takes `{name}` as `&mut`, so it would always be empty; parameters with \
             one name are one state"
        )
    })
}

/// The field of the component's outputs that holds it.
pub fn field(state: &StateParam) -> Ident {
    format_ident!("__state_{}", state.name.as_ref().expect("checked").unraw())
}

/// The value that its field begins with.
pub fn create(core: &Dependency, generics: &Generics, state: &StateParam) -> TokenStream {
    let (value, place) = (state.value(), generated(state.value().span()));
    let (form, core) = (form_of(core, generics, value), core.at(place));
    let support = quote_spanned!(place=> #core::macro_support::state);
    let coder = quote_spanned! {place=> {
        use #support::{ByBytes as _, ByClone as _};
        #support::Coder::<#value>::new(#form, (&&#support::Cloning::<#value>::NEW).function())
    }};
    match state.kind {
        StateKind::Position => quote_spanned!(place=> #core::Position::with_coder(#coder)),
        _ => quote_spanned!(place=> #support::Managed::create(#coder)),
    }
}

/// The methods of `Outputs` that reach the states.
pub fn visitors(core: &Dependency, states: &[&StateParam]) -> TokenStream {
    let support = quote!(#core::macro_support::state);
    let names = states.iter().map(|it| it.name.as_ref().expect("checked").unraw().to_string());
    let (names, fields) =
        (Vec::from_iter(names), Vec::from_iter(states.iter().map(|it| field(it))));
    match states.first().map(|state| state.kind) {
        None => quote!(),
        Some(StateKind::Position) => quote! {
            #[inline(always)]
            fn position(&mut self) -> ::core::option::Option<(&'static str, &mut dyn #support::AnyPosition)> {
                ::core::option::Option::Some((#(#names, &mut self.#fields)*))
            }
        },
        Some(_) => quote! {
            #[inline(always)]
            fn each_state(
                &mut self,
                mut visit: impl ::core::ops::FnMut(&'static str, &mut dyn #support::AnyState),
            ) {
                #(visit(#names, #support::Managed::erased(&mut self.#fields));)*
            }

            fn state(&mut self, name: &::core::primitive::str) -> ::core::option::Option<&mut dyn ::core::any::Any> {
                match name {
                    #(#names => ::core::option::Option::Some(&mut self.#fields),)*
                    _ => ::core::option::Option::None,
                }
            }
        },
    }
}
