//! A whole `impl` block: its lifecycle methods, streams and id type.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{ImplItem, ImplItemFn, ItemImpl, ReturnType, Type, Visibility, parse_quote};

use super::method::{Method, Param, Role, input_type, roles, takes_output, type_argument};
use crate::support::{Errors, Kind, closest, written};

/// Names from the other kind of component, with what this kind calls them.
const COUNTERPARTS: [(&str, &str); 2] = [("open", "prepare"), ("close", "cleanup")];

pub struct Component {
    pub kind: Kind,
    /// `next_tuple`, or the input methods.
    pub mains: Vec<Method>,
    pub others: Vec<Method>,
    pub streams: Vec<Stream>,
    /// A spout's message id.
    pub id: Type,
}

pub struct Stream {
    pub name: Ident,
    pub ty: Type,
}

impl Component {
    /// Also removes the block's `#[input]` marks.
    pub fn read(kind: Kind, block: &mut ItemImpl, errors: &mut Errors) -> Self {
        let whole = block.clone();
        let main = &roles(kind)[0];
        let mut methods = Vec::new();
        for item in &mut block.items {
            let ImplItem::Fn(item) = item else { continue };
            let mark = item.attrs.extract_if(.., |attr| attr.path().is_ident("input")).last();
            let role = match mark {
                Some(_) if kind == Kind::Bolt => Some(main),
                Some(mark) => {
                    errors.at(mark, "a spout has no input; make it a `#[bolt]`");
                    None
                }
                None => roles(kind).iter().find(|role| item.sig.ident == role.name),
            };
            if let Some(role) = role {
                methods.push(Method::read(kind, role, item, errors));
            } else if let Some(role) = mistaken_role(kind, item, &whole, errors) {
                methods.push(Method::read(kind, role, item, &mut Errors::default()));
            }
        }
        let (mains, others): (Vec<_>, _) =
            methods.into_iter().partition(|method| method.role.name == main.name);
        if mains.is_empty() && errors.is_empty() {
            errors.at(&block.self_ty, format!("a {kind} needs a method such as `{}`", main.usage));
        }
        let mut component = Self { kind, mains, others, streams: Vec::new(), id: parse_quote!(()) };
        component.drop_clashing_inputs(errors);
        component.gather_streams();
        component.find_id(errors);
        component
    }

    pub fn is_async(&self) -> bool {
        self.mains.first().is_some_and(|main| main.sig.asyncness.is_some())
    }

    pub fn has(&self, name: &str) -> bool {
        self.others.iter().any(|method| method.role.name == name)
    }

    fn drop_clashing_inputs(&mut self, errors: &mut Errors) {
        let (is_async, mut seen) = (self.is_async(), Vec::new());
        self.mains.retain(|main| {
            if main.sig.asyncness.is_some() != is_async {
                errors.at(&main.sig.ident, "a bolt's input methods must be all async, or none");
            }
            let Some((tuple, _)) = main.value().map(input_type) else { return true };
            let is_new = !seen.contains(&written(tuple));
            seen.push(written(tuple));
            if !is_new {
                let message = "another method takes this type; use one, and tell the senders apart with `source: &Source`";
                errors.at(tuple, message);
            }
            is_new
        });
    }

    /// Names every output parameter. One written `_` joins a stream of its type, if there is one.
    fn gather_streams(&mut self) {
        for unnamed in [false, true] {
            for param in
                self.mains.iter_mut().chain(&mut self.others).flat_map(|method| &mut method.params)
            {
                let Param::Output { name, ty } = param else { continue };
                if name.is_none() != unnamed {
                    continue;
                }
                let name = name.get_or_insert_with(|| {
                    let twin =
                        self.streams.iter().find(|stream| written(&stream.ty) == written(ty));
                    twin.map_or_else(|| Ident::new("out", ty.span()), |twin| twin.name.clone())
                });
                if self.streams.iter().all(|stream| stream.name != *name) {
                    self.streams.push(Stream { name: name.clone(), ty: ty.clone() });
                }
            }
        }
    }

    fn find_id(&mut self, errors: &mut Errors) {
        let ids = self.streams.iter().filter_map(|stream| type_argument(&stream.ty, 1));
        let mut ids = ids.filter(|id| written(id) != "()");
        let Some(id) = ids.next() else { return };
        if self.kind == Kind::Bolt {
            return errors.at(id, "only a spout's outputs have message ids; remove this");
        }
        if let Some(other) = ids.find(|other| written(other) != written(id)) {
            let id = written(id);
            errors.at(
                other,
                format!("a spout has one type of message id, here `{id}`; use an enum for several"),
            );
        }
        self.id = id.clone();
    }
}

/// Tells a misspelt lifecycle method, which would silently never run, from a helper.
fn mistaken_role(
    kind: Kind,
    item: &ImplItemFn,
    block: &ItemImpl,
    errors: &mut Errors,
) -> Option<&'static Role> {
    let (ident, name) = (&item.sig.ident, item.sig.ident.to_string());
    let methods = || {
        block
            .items
            .iter()
            .filter_map(|item| if let ImplItem::Fn(method) = item { Some(method) } else { None })
    };
    let returns_value =
        matches!(&item.sig.output, ReturnType::Type(_, ty) if !written(ty).contains("Result"));
    let is_called = methods().any(|method| calls(method.block.to_token_stream(), ident));
    if item.sig.receiver().is_none() || is_called || (returns_value && !takes_output(&item.sig)) {
        return None;
    }
    let missing =
        || roles(kind).iter().filter(|role| methods().all(|method| method.sig.ident != role.name));
    let counterpart =
        COUNTERPARTS.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).find(|&(other, _)| other == name);
    let guess = counterpart
        .map(|(_, ours)| ours)
        .or_else(|| closest(&name, missing().map(|role| role.name)));
    let problem = format!("`{name}` is not a method that a {kind} is called with");
    if let Some(role) = missing().find(|role| Some(role.name) == guess) {
        errors.at(
            ident,
            format!(
                "{problem}; did you mean `{}`? (A helper can go in another `impl` block.)",
                role.name
            ),
        );
        return Some(role);
    }
    if takes_output(&item.sig) && matches!(item.vis, Visibility::Inherited) {
        let names: Vec<_> = roles(kind).iter().map(|role| format!("`{}`", role.name)).collect();
        let input = if kind == Kind::Bolt { ", and any marked `#[input]`" } else { "" };
        errors.at(
            ident,
            format!(
                "{problem}; those are {}{input}. (A helper can go in another `impl` block.)",
                names.join(", ")
            ),
        );
    }
    None
}

/// Whether the tokens hold `self.name(..)` or `Self::name`.
fn calls(tokens: TokenStream, name: &Ident) -> bool {
    let tokens: Vec<_> = tokens.into_iter().collect();
    tokens.iter().enumerate().any(|(at, token)| match token {
        TokenTree::Group(group) => calls(group.stream(), name),
        TokenTree::Ident(ident) if ident == name => {
            let before: String =
                tokens[at.saturating_sub(3)..at].iter().map(TokenTree::to_string).collect();
            before.ends_with("self.") || before.ends_with("Self::")
        }
        _ => false,
    })
}
