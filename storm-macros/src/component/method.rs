//! One lifecycle method: what it may take, and what it does take.

use proc_macro2::TokenStream;
use syn::{FnArg, ImplItemFn, ReceiverKind, Signature, Type};

use super::param::{Param, StateKind, StateParam, is_named, is_output, referent};
use crate::support::{Errors, Kind, cfgs};

/// A method that the runtime calls.
pub struct Role {
    pub name: &'static str,
    /// What its one plain parameter is, if it needs one.
    pub value: Option<&'static str>,
    pub emits: bool,
    /// The further type that only this method may take.
    extra: Option<&'static str>,
    /// Shown when the signature is wrong.
    pub usage: &'static str,
    /// Whether it is one of those that came with state, whose names a helper may have.
    pub is_stateful: bool,
}

impl Role {
    /// Whether it is the one method, besides the main one, that may be async.
    pub fn starts(&self) -> bool {
        matches!(self.name, "open" | "prepare")
    }
}

const fn quiet(name: &'static str, usage: &'static str) -> Role {
    Role { name, value: None, emits: false, extra: None, usage, is_stateful: false }
}

const fn emitting(name: &'static str, usage: &'static str) -> Role {
    Role { emits: true, ..quiet(name, usage) }
}

/// The first is required.
static SPOUT: [Role; 7] = [
    emitting("next_tuple", "fn next_tuple(&mut self, out: &mut SpoutOut<T, Id>) -> Next"),
    Role { value: Some("message id"), ..emitting("ack", "fn ack(&mut self, id: Id)") },
    Role {
        value: Some("message id"),
        extra: Some("Failure"),
        ..emitting("fail", "fn fail(&mut self, id: Id, why: Failure)")
    },
    quiet("open", "fn open(&mut self, ctx: &Context)"),
    quiet("activate", "fn activate(&mut self)"),
    quiet("deactivate", "fn deactivate(&mut self)"),
    quiet("close", "fn close(&mut self)"),
];

static BOLT: [Role; 8] = [
    Role {
        value: Some("input tuple"),
        extra: Some("Source"),
        ..emitting("execute", "fn execute(&mut self, input: T, out: &mut Out<U>)")
    },
    quiet("prepare", "fn prepare(&mut self, ctx: &Context)"),
    emitting("tick", "fn tick(&mut self, out: &mut Out<U>)"),
    emitting("flush", "fn flush(&mut self, out: &mut Out<U>)"),
    Role {
        extra: Some("End"),
        ..emitting("finish", "fn finish(&mut self, end: End, out: &mut Out<U>)")
    },
    quiet("cleanup", "fn cleanup(&mut self)"),
    Role {
        extra: Some("Timestamp"),
        is_stateful: true,
        ..emitting("timer", "fn timer(&mut self, at: Timestamp, state: &mut State<K, V>)")
    },
    Role { is_stateful: true, ..emitting("barrier", "fn barrier(&mut self, out: &mut Out<U>)") },
];

pub fn roles(kind: Kind) -> &'static [Role] {
    match kind {
        Kind::Spout => &SPOUT,
        Kind::Bolt => &BOLT,
    }
}

pub struct Method {
    pub role: &'static Role,
    pub sig: Signature,
    pub cfgs: TokenStream,
    pub takes_mut_self: bool,
    pub params: Vec<Param>,
}

impl Method {
    /// Reports the first thing that is wrong with the signature, if anything is.
    pub fn read(kind: Kind, role: &'static Role, item: &ImplItemFn, errors: &mut Errors) -> Self {
        let sig = item.sig.clone();
        let typed = sig.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(typed) => Some(typed),
            FnArg::Receiver(_) => None,
        });
        let params = typed.map(|typed| Param::read(role.extra, typed)).collect();
        let receiver = sig.receiver().map(|receiver| &receiver.kind);
        let takes_mut_self = matches!(receiver, Some(ReceiverKind::Reference(_, _, Some(_))));
        let cfgs = cfgs(&item.attrs);
        let method = Self { role, sig, cfgs, takes_mut_self, params };
        if let Err(error) = method.check(kind) {
            errors.add(error);
        }
        method
    }

    pub fn value(&self) -> Option<&Type> {
        self.params.iter().find_map(|param| match param {
            Param::Value(ty) => Some(ty),
            _ => None,
        })
    }

    pub fn states(&self) -> impl Iterator<Item = &StateParam> {
        self.params.iter().filter_map(|param| match param {
            Param::State(state) => Some(state),
            _ => None,
        })
    }

    fn check(&self, kind: Kind) -> syn::Result<()> {
        let (name, usage, is_main) =
            (&self.sig.ident, self.role.usage, self.role.name == roles(kind)[0].name);
        let wrong = |place: &dyn quote::ToTokens, problem: &str| {
            Err(syn::Error::new_spanned(
                place,
                format!("`{name}` {problem}; its form is `{usage}`"),
            ))
        };
        match self.sig.receiver() {
            Some(receiver) if matches!(receiver.kind, ReceiverKind::Reference(..)) => {
                if kind == Kind::Bolt
                    && is_main
                    && self.sig.asyncness.is_some()
                    && self.takes_mut_self
                {
                    let message =
                        format!("an async `{name}` takes `&self`, because its calls overlap");
                    return Err(syn::Error::new_spanned(receiver, message));
                }
            }
            Some(receiver) => return wrong(receiver, "must borrow `self`"),
            None => return wrong(name, "must take `&mut self`"),
        }
        if let Some(asyncness) = self.sig.asyncness.filter(|_| !is_main && !self.role.starts()) {
            return wrong(&asyncness, "cannot be async");
        }
        if !self.sig.generics.params.is_empty() && (kind, is_main) != (Kind::Bolt, true) {
            return wrong(&self.sig.generics, "cannot be generic, though the `impl` can");
        }

        let (ours, theirs) =
            if kind == Kind::Spout { ("SpoutOut", "Out") } else { ("Out", "SpoutOut") };
        let mut needs = self.role.value;
        for param in &self.params {
            match param {
                Param::Output { ty, .. } if !self.role.emits => {
                    return wrong(ty, "cannot emit");
                }
                Param::Output { ty, .. } if is_named(ty, theirs) => {
                    return wrong(ty, &format!("is in a {kind}, which emits through `{ours}`"));
                }
                Param::Value(ty) if needs.is_none() && StateKind::of(ty).is_some() => {
                    return wrong(ty, "must take its state as `&mut`");
                }
                Param::Value(ty) if is_output(referent(ty)) => {
                    return wrong(ty, "must take its output as `&mut`");
                }
                Param::Value(ty) if is_named(referent(ty), "Context") => {
                    return wrong(ty, "must take its context as `&Context`");
                }
                Param::Value(ty)
                    if needs.is_none()
                        && self.role.extra.is_some_and(|extra| is_named(referent(ty), extra)) =>
                {
                    let extra = self.role.extra.unwrap_or_default();
                    let form = if extra == "Source" { "by reference" } else { "by value" };
                    return Err(syn::Error::new_spanned(
                        ty,
                        format!("`{name}` must take its `{extra}` {form}"),
                    ));
                }
                Param::Value(ty @ Type::ImplTrait(_)) => {
                    return wrong(ty, "must name this type, or make it a generic parameter");
                }
                Param::Value(ty) => match needs.take() {
                    None => return wrong(ty, "cannot take this parameter"),
                    Some(value) if matches!(ty, Type::Reference(reference) if reference.lifetime.is_none()) =>
                    {
                        return wrong(ty, &format!("must take its {value} by value"));
                    }
                    Some(_) => {}
                },
                _ => {}
            }
        }
        let emits = self.params.iter().any(|param| matches!(param, Param::Output { .. }));
        match needs {
            Some(value) => wrong(name, &format!("must take the {value}")),
            None if kind == Kind::Spout && is_main && !emits => wrong(name, "must take an output"),
            None => Ok(()),
        }
    }
}
