//! Matches a saved type with today's, and refuses where it would have to guess.

use std::mem::discriminant;

use super::step::Step;
use crate::codec::history::{History, Migration};
use crate::codec::schema::{Definition, Field, Schema, Type, Variant};

/// Types could name each other as their former ones.
const LONGEST_ANCESTRY: usize = 64;

const MIGRATE: &str = "or convert it with `#[tuple(from = ..)]`";

pub struct Planner<'a> {
    saved: &'a Schema,
    now: &'a Schema,
    /// Each pair of definitions that has been met, and its step.
    pairs: Vec<(usize, usize)>,
    pub defined: Vec<Step>,
    pub changes: Vec<String>,
}

/// A struct, or one variant of an enum, as it is now.
struct Owner<'a> {
    name: String,
    /// Empty for a struct.
    variant: &'a str,
    history: &'a History,
}

impl<'a> Planner<'a> {
    pub fn new(saved: &'a Schema, now: &'a Schema) -> Self {
        Self { saved, now, pairs: Vec::new(), defined: Vec::new(), changes: Vec::new() }
    }

    pub fn step(&mut self, saved: &Type, now: &Type, place: &str) -> Result<Step, String> {
        let (then, today) = (self.saved.outline_of(saved), self.now.outline_of(now));
        if then == today {
            return Ok(Step::Keep(saved.clone()));
        } else if let Some(migrations) = ancestry(self.now, now, &then, LONGEST_ANCESTRY) {
            self.note(format!("{place} is migrated from {then}"));
            return Ok(Step::Migrate(saved.clone(), migrations));
        }
        let mut inner = |saved, now| self.step(saved, now, place);
        Ok(match (saved, now) {
            (Type::Optional(saved), Type::Optional(now)) => {
                Step::Variants(vec![(0, 0, Step::Sequence(vec![])), (1, 1, inner(saved, now)?)])
            }
            (_, Type::Optional(now)) => {
                let some = Step::Sequence(vec![Step::Insert(vec![1]), inner(saved, now)?]);
                self.note(format!("{place} becomes an `Option`"));
                some
            }
            (Type::Fallible(ok, error), Type::Fallible(new_ok, new_error)) => {
                Step::Variants(vec![(0, 0, inner(ok, new_ok)?), (1, 1, inner(error, new_error)?)])
            }
            (Type::List(saved), Type::List(now)) => Step::Items(inner(saved, now)?.into()),
            (Type::Array(saved, length), Type::Array(now, same)) if length == same => {
                Step::Array(inner(saved, now)?.into(), *length)
            }
            // Keys that differed might become equal, so they must stay as they are.
            (Type::Map(key, saved), Type::Map(same, now))
                if self.saved.outline_of(key) == self.now.outline_of(same) =>
            {
                let entry = vec![Step::Keep((**key).clone()), self.step(saved, now, place)?];
                Step::Items(Step::Sequence(entry).into())
            }
            (Type::Tuple(saved), Type::Tuple(now)) if saved.len() == now.len() => {
                let parts = saved.iter().zip(now).map(|(saved, now)| self.step(saved, now, place));
                Step::Sequence(parts.collect::<Result<_, _>>()?)
            }
            (&Type::Defined(saved), &Type::Defined(now)) => self.defined(saved, now)?,
            _ if is_wider(saved, now) => {
                self.note(format!("{place} widens from {then} to {today}"));
                Step::Widen(saved.clone(), now.clone())
            }
            _ => return Err(format!("{place} was {then} and is {today}. Undo that, {MIGRATE}")),
        })
    }

    fn defined(&mut self, saved: usize, now: usize) -> Result<Step, String> {
        if let Some(at) = self.pairs.iter().position(|&pair| pair == (saved, now)) {
            return Ok(Step::Defined(at));
        }
        let (at, history) = (self.pairs.len(), &self.now.histories.of(now));
        self.pairs.push((saved, now));
        self.defined.push(Step::Sequence(Vec::new()));
        self.defined[at] = match (self.saved.definitions.get(saved), &self.now.definitions[now]) {
            (
                Some(Definition::Struct { fields: saved, .. }),
                Definition::Struct { name, fields },
            ) => self.fields(saved, fields, &Owner { name: name.clone(), variant: "", history })?,
            (
                Some(Definition::Enum { variants: saved, .. }),
                Definition::Enum { name, variants },
            ) => self.variants(saved, variants, name, history)?,
            (_, Definition::Struct { name, .. } | Definition::Enum { name, .. }) => {
                let change = "has changed between a struct and an enum";
                return Err(format!("`{name}` {change}. Undo that, {MIGRATE}"));
            }
        };
        Ok(Step::Defined(at))
    }

    fn variants(
        &mut self,
        saved: &[Variant],
        now: &[Variant],
        name: &str,
        history: &History,
    ) -> Result<Step, String> {
        let saved_names: Vec<_> = saved.iter().map(|variant| &*variant.name).collect();
        let names = now.iter().map(|it| (&*it.name, history.former_name(&it.name)));
        let sources = match_names(&saved_names, &names.collect::<Vec<_>>());
        let mut steps = Vec::new();
        for (at, Variant { name: was, position, fields }) in saved.iter().enumerate() {
            let Some(heir) = sources.iter().position(|&source| source == Some(at)) else {
                return Err(format!(
                    "`{name}` has lost its variant `{was}`. Bring it back, give its new name \
                     `#[tuple(was = \"{was}\")]`, {MIGRATE}"
                ));
            };
            let heir = &now[heir];
            let owner =
                Owner { name: format!("{name}::{}", heir.name), variant: &heir.name, history };
            if heir.name != *was {
                self.note(format!("`{}` was `{was}`", owner.name));
            }
            steps.push((*position, heir.position, self.fields(fields, &heir.fields, &owner)?));
        }
        for (variant, _) in now.iter().zip(sources).filter(|(_, source)| source.is_none()) {
            self.note(format!("`{name}` gains `{}`", variant.name));
        }
        Ok(Step::Variants(steps))
    }

    fn fields(
        &mut self,
        saved: &[Field],
        now: &[Field],
        owner: &Owner<'_>,
    ) -> Result<Step, String> {
        let Owner { name: owner, variant, history } = owner;
        let past = |field: &Field| history.field(variant, &field.name);
        let saved_names: Vec<_> = saved.iter().map(|field| &*field.name).collect();
        let names = now.iter().map(|it| (&*it.name, past(it).and_then(|past| past.was)));
        let sources = match_names(&saved_names, &names.collect::<Vec<_>>());
        let dropped = (0..saved.len()).filter(|&at| !sources.contains(&Some(at)));
        let dropped: Vec<_> = dropped.map(|at| &saved[at]).collect();
        let is_unnamed = |field: &Field| field.name.parse::<usize>().is_ok();
        // With no names to go by, those that remain may have moved.
        if dropped.iter().any(|field| is_unnamed(field)) {
            return Err(format!("`{owner}` has lost an unnamed field. Undo that, {MIGRATE}"));
        }

        let mut steps = Vec::new();
        for (field @ Field { name, ty, .. }, source) in now.iter().zip(sources) {
            let place = format!("`{owner}.{name}`");
            if let Some(Field { name: was, ty: saved, .. }) = source.map(|at| &saved[at]) {
                if was != name {
                    self.note(format!("{place} was `{was}`"));
                }
                steps.push((source, self.step(saved, ty, &place)?));
                continue;
            }
            let is_new = past(field).is_some_and(|past| past.is_new);
            let twin = dropped.iter().find(|gone| !is_new && self.is_alike(&gone.ty, ty));
            if let Some(Field { name: gone, .. }) = twin {
                return Err(format!(
                    "`{owner}` has lost `{gone}` and gained `{name}`, which may be a rename. If so, \
                     mark `{name}` with `#[tuple(was = \"{gone}\")]`, and if not with `#[tuple(new)]`"
                ));
            } else if is_unnamed(field) && !is_new && !saved.is_empty() {
                return Err(format!(
                    "`{owner}` has gained an unnamed field, so the others may have moved. If it is \
                     the last, mark it with `#[tuple(new)]`, {MIGRATE}"
                ));
            }
            let default = past(field).and_then(|past| past.default.clone()).ok_or_else(|| {
                format!(
                    "{place} is new, and has no default. Make it an `Option`, or give it \
                     `#[serde(default = \"function\")]`"
                )
            })?;
            self.note(format!("`{owner}` gains `{name}`"));
            steps.push((None, Step::Insert(default)));
        }
        dropped.iter().for_each(|field| self.note(format!("`{owner}` drops `{}`", field.name)));
        Ok(Step::Fields(saved.iter().map(|field| field.ty.clone()).collect(), steps))
    }

    /// Whether a field of the one type might have been meant to carry on as the other.
    fn is_alike(&self, saved: &Type, now: &Type) -> bool {
        let is_number =
            |ty: &Type| matches!(ty, Type::Unsigned(_) | Type::Signed(_) | Type::Float(_));
        match (saved, now) {
            (Type::Optional(saved), now) => self.is_alike(saved, now),
            (saved, Type::Optional(now)) => self.is_alike(saved, now),
            (Type::List(saved), Type::List(now)) => self.is_alike(saved, now),
            _ => discriminant(saved) == discriminant(now) || (is_number(saved) && is_number(now)),
        }
    }

    fn note(&mut self, change: String) {
        if !self.changes.contains(&change) {
            self.changes.push(change);
        }
    }
}

/// For each of today's names, with its former one, the saved name that it carries on. A name that has
/// been handed over is free for something new.
fn match_names(saved: &[&str], now: &[(&str, Option<&str>)]) -> Vec<Option<usize>> {
    let find = |name: &str| saved.iter().position(|&saved| saved == name);
    let handed_over =
        |&(name, was): &(&str, Option<&str>)| find(was?).filter(|_| find(name).is_none());
    let renamed: Vec<_> = now.iter().map(handed_over).collect();
    let kept = now.iter().map(|(name, _)| find(name).filter(|&at| !renamed.contains(&Some(at))));
    kept.zip(&renamed).map(|(kept, &renamed)| renamed.or(kept)).collect()
}

/// The migrations that lead to this type from a former one that has the outline.
fn ancestry(schema: &Schema, ty: &Type, outline: &str, most: usize) -> Option<Vec<Migration>> {
    let &Type::Defined(at) = ty else { return None };
    let (former, migration) = schema.histories.of(at).former?;
    let mut migrations = match former.outline() == outline {
        true => Vec::new(),
        false => ancestry(&former, &former.root, outline, most.checked_sub(1)?)?,
    };
    migrations.push(migration);
    Some(migrations)
}

fn is_wider(saved: &Type, now: &Type) -> bool {
    match (saved, now) {
        (Type::Unsigned(from), Type::Unsigned(to) | Type::Signed(to))
        | (Type::Signed(from), Type::Signed(to))
        | (Type::Float(from), Type::Float(to)) => from < to,
        _ => false,
    }
}
