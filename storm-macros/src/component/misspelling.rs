//! Tells a misspelt lifecycle method, which would silently never run, from a helper.

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{ImplItem, ImplItemFn, ItemImpl, ReturnType, Type, Visibility};

use super::method::roles;
use super::param::{is_named, takes_output, takes_state, type_argument};
use crate::support::{Errors, Kind, closest, written};

/// What spouts and bolts call the same moment.
const COUNTERPARTS: [(&str, &str); 2] = [("open", "prepare"), ("close", "cleanup")];

/// Checks a method whose name the runtime does not know.
pub fn check(kind: Kind, item: &ImplItemFn, block: &ItemImpl, errors: &mut Errors) {
    if is_helper(item, block) {
        return;
    }
    let known = || roles(kind).iter().filter(|role| !role.is_stateful || has_state(block));
    let names = || known().map(|role| role.name);
    let missing: Vec<_> =
        names().filter(|name| methods(block).all(|method| method.sig.ident != name)).collect();
    let name = item.sig.ident.to_string();
    let advice = if let Some(guess) = guess(&name, &missing) {
        format!("did you mean `{guess}`?")
    } else if (takes_output(&item.sig) || takes_state(&item.sig))
        && matches!(item.vis, Visibility::Inherited)
    {
        let names: Vec<_> = names().map(|name| format!("`{name}`")).collect();
        let input = if kind == Kind::Bolt { ", and any method marked `#[input]`" } else { "" };
        format!("a {kind} has {}{input}.", names.join(", "))
    } else {
        return;
    };
    let way_out = "If this is a helper, move it to another `impl` block";
    errors.at(&item.sig.ident, format!("`{name}` would never run; {advice} {way_out}"));
}

pub fn methods(block: &ItemImpl) -> impl Iterator<Item = &ImplItemFn> {
    block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(method) => Some(method),
        _ => None,
    })
}

pub fn has_state(block: &ItemImpl) -> bool {
    methods(block).any(|method| takes_state(&method.sig))
}

pub fn is_helper(item: &ImplItemFn, block: &ItemImpl) -> bool {
    let (sig, name) = (&item.sig, &item.sig.ident);
    let gives_value = matches!(&sig.output, ReturnType::Type(_, ty) if !is_outcome(ty));
    let mut others = methods(block).filter(|method| method.sig.ident != *name);
    sig.receiver().is_none()
        || (gives_value && !takes_output(sig))
        || others.any(|method| calls(method.block.to_token_stream(), name))
}

/// Whether a lifecycle method might return this type.
fn is_outcome(ty: &Type) -> bool {
    let is_empty = |ty: &Type| written(ty) == "()" || is_named(ty, "Next");
    is_empty(ty) || (is_named(ty, "Result") && type_argument(ty, 0).is_none_or(is_empty))
}

fn guess(name: &str, missing: &[&'static str]) -> Option<&'static str> {
    let stem = ["on_", "handle_"].iter().find_map(|prefix| name.strip_prefix(prefix));
    let stem = stem.unwrap_or(name);
    let is_variant = |role: &&str| {
        let is_inflected = stem.strip_prefix(role).is_some_and(|end| ["ed", "ure"].contains(&end));
        is_inflected
            || COUNTERPARTS.iter().any(|&pair| [(stem, *role), (*role, stem)].contains(&pair))
    };
    // `pick` and `pack` are words in their own right, and a slip is seldom in the first letter.
    let initial = stem.trim_start_matches('_').chars().next()?.to_ascii_lowercase();
    let similar = missing.iter().copied().filter(|role| role.starts_with(initial));
    missing.iter().copied().find(is_variant).or_else(|| closest(stem, similar))
}

/// Whether the tokens hold `variable.name(..)` or `Type::name`.
fn calls(tokens: TokenStream, name: &Ident) -> bool {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let is_mark = |at: Option<usize>, mark: char| match at.and_then(|at| tokens.get(at)) {
        Some(TokenTree::Punct(punct)) => punct.as_char() == mark,
        _ => false,
    };
    tokens.iter().enumerate().any(|(at, token)| match token {
        TokenTree::Group(group) => calls(group.stream(), name),
        TokenTree::Ident(ident) if ident == name => {
            let before = |distance, mark| is_mark(at.checked_sub(distance), mark);
            let has_arguments = match tokens.get(at + 1) {
                Some(TokenTree::Group(group)) => group.delimiter() == Delimiter::Parenthesis,
                _ => is_mark(Some(at + 1), ':'),
            };
            (before(1, '.') && !before(3, '.') && has_arguments)
                || (before(1, ':') && before(2, ':'))
        }
        _ => false,
    })
}
