//! One parameter of a method, told by how its type is written.

use proc_macro2::Ident;
use syn::ext::IdentExt;
use syn::{FnArg, GenericArgument, Pat, PatType, PathArguments, Signature, Type};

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
    pub fn of(ty: &Type) -> Option<Self> {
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

impl Param {
    /// `extra` is the further type that only this method may take.
    pub fn read(extra: Option<&str>, PatType { pat, ty, .. }: &PatType) -> Self {
        let (ty, inner) = (ungrouped(ty), referent(ty));
        let borrow = if let Type::Reference(reference) = ty {
            Some(reference.mutability.is_some())
        } else {
            None
        };
        let is_extra = extra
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

pub fn referent(ty: &Type) -> &Type {
    match ungrouped(ty) {
        Type::Reference(reference) => ungrouped(&reference.elem),
        ty => ty,
    }
}

pub fn is_named(ty: &Type, name: &str) -> bool {
    matches!(ty, Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == name))
}

pub fn is_output(ty: &Type) -> bool {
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
