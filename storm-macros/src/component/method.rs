//! One lifecycle method: what it may take, and what it does take.

use proc_macro2::{Ident, TokenStream};
use syn::ext::IdentExt;
use syn::{
    FnArg, GenericArgument, ImplItemFn, Pat, PatType, PathArguments, ReceiverKind, Signature, Type,
};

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

pub enum Param {
    /// The input tuple or the message id.
    Value(Type),
    Output {
        name: Option<Ident>,
        ty: Type,
    },
    Context(Type),
    /// The role's `Source`, `Failure`, `End` or `Timestamp`.
    Extra(Type),
    State(StateParam),
}

pub struct StateParam {
    pub name: Option<Ident>,
    pub ty: Type,
    pub kind: StateKind,
    pub is_mut: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum StateKind {
    Keyed,
    Table,
    Position,
}

impl StateKind {
    fn of(ty: &Type) -> Option<Self> {
        let kinds = [
            ("State", 2, Self::Keyed),
            ("ListState", 2, Self::Keyed),
            ("MapState", 3, Self::Keyed),
            ("SharedTable", 2, Self::Table),
            ("Position", 1, Self::Position),
        ];
        let is_it = |&(name, arguments, _): &(_, usize, _)| {
            is_named(ty, name) && type_argument(ty, arguments - 1).is_some()
        };
        kinds.into_iter().find(is_it).map(|(.., kind)| kind)
    }
}

impl StateParam {
    /// Its first type argument.
    pub fn key(&self) -> Option<&Type> {
        type_argument(&self.ty, 0).filter(|_| self.kind != StateKind::Position)
    }

    /// Its last.
    pub fn value(&self) -> &Type {
        (0..3).rev().find_map(|at| type_argument(&self.ty, at)).expect("it was recognised")
    }
}

impl Method {
    /// Reports the first thing that is wrong with the signature, if anything is.
    pub fn read(kind: Kind, role: &'static Role, item: &ImplItemFn, errors: &mut Errors) -> Self {
        let sig = item.sig.clone();
        let typed = sig.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(typed) => Some(typed),
            FnArg::Receiver(_) => None,
        });
        let params = typed.map(|typed| Param::read(role, typed)).collect();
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

impl Param {
    fn read(role: &Role, PatType { pat, ty, .. }: &PatType) -> Self {
        let (ty, inner) = (ungrouped(ty), referent(ty));
        let borrow = if let Type::Reference(reference) = ty {
            Some(reference.mutability.is_some())
        } else {
            None
        };
        let is_extra = role
            .extra
            .is_some_and(|extra| is_named(inner, extra) && borrow.is_some() == (extra == "Source"));
        if let (Some(is_mut), Some(kind)) = (borrow, StateKind::of(inner)) {
            let (name, ty) = (stream_name(pat), inner.clone());
            return Self::State(StateParam { name, ty, kind, is_mut });
        }
        match borrow {
            Some(true) if is_output(inner) => {
                Self::Output { name: stream_name(pat), ty: inner.clone() }
            }
            Some(false) if is_named(inner, "Context") => Self::Context(ty.clone()),
            _ if is_extra => Self::Extra(ty.clone()),
            _ => Self::Value(ty.clone()),
        }
    }
}

fn stream_name(pattern: &Pat) -> Option<Ident> {
    let Pat::Ident(pattern) = pattern else { return None };
    let name = pattern.ident.unraw().to_string();
    let trimmed = name.trim_start_matches('_');
    let parsed =
        syn::parse_str::<Ident>(trimmed).or_else(|_| syn::parse_str(&format!("r#{trimmed}")));
    let mut name = parsed.unwrap_or_else(|_| pattern.ident.clone());
    name.set_span(pattern.ident.span());
    Some(name)
}

/// Looks through the invisible group around a type that came from a `macro_rules!` fragment.
pub fn ungrouped(ty: &Type) -> &Type {
    if let Type::Group(group) = ty { ungrouped(&group.elem) } else { ty }
}

fn referent(ty: &Type) -> &Type {
    match ungrouped(ty) {
        Type::Reference(reference) => ungrouped(&reference.elem),
        ty => ty,
    }
}

pub fn is_named(ty: &Type, name: &str) -> bool {
    matches!(ty, Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == name))
}

fn is_output(ty: &Type) -> bool {
    ["Out", "SpoutOut", "Direct"].iter().any(|name| is_named(ty, name))
        && type_argument(ty, 0).is_some()
}

pub fn takes_state(sig: &Signature) -> bool {
    sig.inputs.iter().any(|input| {
        matches!(input, FnArg::Typed(typed) if matches!(ungrouped(&typed.ty), Type::Reference(_))
            && StateKind::of(referent(&typed.ty)).is_some())
    })
}

pub fn takes_output(sig: &Signature) -> bool {
    sig.inputs
        .iter()
        .any(|input| matches!(input, FnArg::Typed(typed) if is_output(referent(&typed.ty))))
}

/// The `T` of `Name<T>`, or a later argument.
pub fn type_argument(ty: &Type, position: usize) -> Option<&Type> {
    let Type::Path(ty) = ty else { return None };
    let PathArguments::AngleBracketed(arguments) = &ty.path.segments.last()?.arguments else {
        return None;
    };
    match arguments.args.iter().nth(position)? {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    }
}

/// The tuple type of an input parameter, and whether it is `Tracked`.
pub fn input_type(ty: &Type) -> (&Type, bool) {
    match type_argument(ty, 0).filter(|_| is_named(ty, "Tracked")) {
        Some(tuple) => (tuple, true),
        None => (ty, false),
    }
}
