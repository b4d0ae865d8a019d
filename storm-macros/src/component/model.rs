//! A whole `impl` block: its lifecycle methods, streams and id type.

use std::collections::HashSet;

use proc_macro2::Ident;
use syn::spanned::Spanned;
use syn::{ImplItem, ImplItemFn, ItemImpl, Type, parse_quote};

use super::method::{Method, Role, roles};
use super::param::{Param, StateParam, input_type, type_argument};
use super::{misspelling, states};
use crate::support::{Errors, Kind, written};

pub struct Component {
    pub kind: Kind,
    /// `next_tuple`, or the input methods.
    pub mains: Vec<Method>,
    pub others: Vec<Method>,
    pub streams: Vec<Stream>,
    /// Which of a bolt's methods that only tell something about it are there.
    pub needs_watermarks: bool,
    pub has_watermark_lag: bool,
    pub has_state_settings: bool,
    /// A spout's message id.
    pub id: Type,
}

pub struct Stream {
    pub name: Ident,
    pub ty: Type,
}

/// Whether a method called `timer` or `barrier` is for the runtime to call.
fn is_meant(role: &'static Role, item: &ImplItemFn, block: &ItemImpl) -> bool {
    let is_well_formed = || {
        let mut errors = Errors::default();
        Method::read(Kind::Bolt, role, item, &mut errors);
        errors.is_empty()
    };
    !misspelling::is_helper(item, block)
        && (misspelling::has_state(block) || (role.name == "barrier" && is_well_formed()))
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
            let role = roles(kind).iter().find(|role| item.sig.ident == role.name);
            let role = role.filter(|role| !role.is_stateful || is_meant(role, item, &whole));
            // It has a loop for each edge, and would be inlined by itself only if that were the only one.
            let is_main = mark.is_some() || role.is_some_and(|role| role.name == main.name);
            let is_free = item.sig.asyncness.is_none()
                && !item.attrs.iter().any(|it| it.path().is_ident("inline"));
            if kind == Kind::Bolt && is_main && is_free {
                item.attrs.push(parse_quote!(#[allow(clippy::inline_always)]));
                item.attrs.push(parse_quote!(#[inline(always)]));
            }
            match (mark, role) {
                (Some(mark), _) if kind == Kind::Spout => {
                    errors.at(mark, "a spout has no input; make it a `#[bolt]`");
                }
                (Some(_), _) => methods.push(Method::read(kind, main, item, errors)),
                (None, Some(role)) => methods.push(Method::read(kind, role, item, errors)),
                (None, None) => misspelling::check(kind, item, &whole, errors),
            }
        }
        let (mains, others): (Vec<_>, _) =
            methods.into_iter().partition(|method| method.role.name == main.name);
        if mains.is_empty() && errors.is_empty() {
            errors.at(&block.self_ty, format!("a {kind} needs a method such as `{}`", main.usage));
        }
        let (streams, id) = (Vec::new(), parse_quote!(()));
        let has = |name| misspelling::methods(&whole).any(|method| method.sig.ident == name);
        let (needs_watermarks, has_watermark_lag) = (has("needs_watermarks"), has("watermark_lag"));
        let has_state_settings = has("state_settings");
        let mut component = Self {
            kind,
            mains,
            others,
            streams,
            needs_watermarks,
            has_watermark_lag,
            has_state_settings,
            id,
        };
        component.check_inputs(errors);
        component.check_start(errors);
        component.gather_streams();
        component.check_outputs(errors);
        component.find_id(errors);
        states::check(kind, &mut component.mains, &mut component.others, errors);
        component
    }

    pub fn is_async(&self) -> bool {
        self.mains.first().is_some_and(|main| main.sig.asyncness.is_some())
    }

    pub fn has(&self, name: &str) -> bool {
        self.others.iter().any(|method| method.role.name == name)
    }

    /// Each of its state parameters, where it first appears.
    pub fn states(&self) -> Vec<&StateParam> {
        let (all, mut seen) = (self.mains.iter().chain(&self.others), HashSet::new());
        all.flat_map(Method::states).filter(|state| seen.insert(&state.name)).collect()
    }

    pub fn stream(&self, name: &Ident) -> Option<&Stream> {
        self.streams.iter().find(|stream| stream.name == *name)
    }

    fn check_inputs(&self, errors: &mut Errors) {
        let is_odd = |main: &&Method| main.sig.asyncness.is_some() != self.is_async();
        if let Some(odd) = self.mains.iter().find(is_odd) {
            errors.at(&odd.sig.ident, "a bolt's input methods must be all async, or none");
        }
        // Methods under `#[cfg]` may be alternatives, of which only one is compiled.
        let certain = self.mains.iter().filter(|main| main.cfgs.is_empty());
        let mut seen = HashSet::new();
        for (tuple, _) in certain.filter_map(Method::value).map(input_type) {
            if !seen.insert(written(tuple)) {
                let remedy = "use one, and tell the senders apart with `source: &Source`";
                errors.at(tuple, format!("another method takes this type; {remedy}"));
            }
        }
    }

    fn check_start(&self, errors: &mut Errors) {
        let Some(main) = self.mains.first().filter(|_| !self.is_async()) else { return };
        for method in self.others.iter().filter(|method| method.role.starts()) {
            if let Some(asyncness) = method.sig.asyncness {
                let (name, main) = (&method.sig.ident, &main.sig.ident);
                let remedy = format!("make `{main}` async too, or `{name}` a plain function");
                errors.at(
                    asyncness,
                    format!("`{name}` can be async only in an async {}; {remedy}", self.kind),
                );
            }
        }
    }

    fn check_outputs(&self, errors: &mut Errors) {
        for method in self.mains.iter().chain(&self.others) {
            let mut seen = HashSet::new();
            for param in &method.params {
                if let Param::Output { name: Some(name), ty } = param
                    && !seen.insert(name)
                {
                    let remedy = "give this parameter a name of its own";
                    errors.at(ty, format!("the method already takes stream `{name}`; {remedy}"));
                }
            }
        }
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
