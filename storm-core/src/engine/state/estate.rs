//! What a task starts from, and whether each saved state still fits it.

use std::fmt::Display;
use std::sync::Arc;

use bytes::Bytes;

use super::grouping::KeyedEdge;
use super::whole::Whole;
use crate::checkpoint::Policy;
use crate::checkpoint::snapshot::{
    CONNECTOR, GROUPING, Restore, SETTINGS, SavedState, StateKind, StateSpec, TIME,
};
use crate::codec::conversion::Conversion;
use crate::codec::schema::Type;
use crate::codec::{Error, Schema};
use crate::{Context, Fault};

/// Longer outlines of a type would bury the cause of a refusal.
const LONGEST_OUTLINES: usize = 240;

pub struct Estate<'a> {
    pub restore: Restore,
    pub policy: &'a Policy,
    pub ctx: &'a Context,
    claimed: Vec<String>,
    /// What becomes of each state that is not simply kept.
    changes: Vec<String>,
    /// The states of a bolt with settings, such as a window, make sense only together.
    has_settings: bool,
}

/// Why a state was not loaded.
pub enum Unfit {
    /// Today's type does not read its bytes.
    Unreadable(Error),
    Other(Fault),
}

impl From<Error> for Unfit {
    fn from(error: Error) -> Self {
        Self::Unreadable(error)
    }
}

impl<'a> Estate<'a> {
    pub fn new(restore: Restore, policy: &'a Policy, ctx: &'a Context) -> Self {
        Self { restore, policy, ctx, claimed: Vec::new(), changes: Vec::new(), has_settings: false }
    }

    /// Calls `load` with the state's logs, and the conversion that their records need if its type has
    /// changed. If they do not fit and may be discarded, it is called again with none.
    pub fn claim<R>(
        &mut self,
        spec: &StateSpec,
        mut load: impl FnMut(&[Vec<Bytes>], Option<&Conversion>) -> Result<R, Unfit>,
    ) -> Result<R, Fault> {
        self.claimed.push(spec.name.clone());
        let states = self.restore.states.clone();
        if let Some(saved) = states.iter().find(|it| it.spec.name == spec.name) {
            match self.load(saved, spec, &mut load) {
                Ok(loaded) => return Ok(loaded),
                Err(why) => self.give_up(&saved.spec, &why)?,
            }
        }
        load(&[], None).map_err(|unfit| match unfit {
            Unfit::Unreadable(error) => error.into(),
            Unfit::Other(fault) => fault,
        })
    }

    /// The logs of a state that is saved whole, and whose form only this crate decides.
    pub fn claim_logs(&mut self, spec: &StateSpec) -> Result<Vec<Vec<Bytes>>, Fault> {
        self.claim(spec, |logs, _| Ok(logs.to_vec()))
    }

    fn load<R>(
        &mut self,
        SavedState { spec: saved, logs }: &SavedState,
        spec: &StateSpec,
        mut load: impl FnMut(&[Vec<Bytes>], Option<&Conversion>) -> Result<R, Unfit>,
    ) -> Result<R, String> {
        let explain = |unfit| match unfit {
            Unfit::Unreadable(error) => {
                format!(
                    "today's type cannot read it, as {}. Undo that change",
                    error.without_advice()
                )
            }
            Unfit::Other(fault) => format!("{fault}. Undo that change"),
        };
        let (then, now) = (saved.outline(), spec.outline());
        let mut changes = Vec::new();
        if then == now {
            // A serde type's outline never changes, so only reading shows that it has lost a field.
            match load(logs, None) {
                Err(Unfit::Unreadable(error)) => changes.push(error.without_advice()),
                loaded => return loaded.map_err(explain),
            }
        }
        let conversion = convert(saved, spec).map_err(|why| {
            if then.len() + now.len() > LONGEST_OUTLINES {
                why
            } else {
                format!("it was {then}, and is now {now}: {why}")
            }
        })?;
        let loaded = load(logs, Some(&conversion)).map_err(explain)?;
        changes.extend(conversion.changes);
        let changes =
            if changes.is_empty() { "its order has changed".into() } else { changes.join("; ") };
        self.changes.push(format!(
            "`{}.{}` is converted: {changes}",
            self.ctx.component(),
            spec.name
        ));
        Ok(loaded)
    }

    /// Refuses the bolt's state if it was saved under other settings. Returns the log that keeps them.
    pub fn check_settings(&mut self, now: &str) -> Result<Whole, Fault> {
        self.has_settings = true;
        let spec = StateSpec::untyped(SETTINGS, StateKind::Position);
        let logs = self.claim_logs(&spec)?;
        let mut saved = logs.iter().filter_map(|log| log.last());
        if let Some(then) = saved.find(|then| *then != now.as_bytes()) {
            let then = String::from_utf8_lossy(then);
            let why = format!("its state was saved for {then}, and does not fit {now}");
            self.give_up_all(&why, "Undo that change")?;
        }
        Ok(self.whole(spec, &logs))
    }

    /// The same, if it was kept by other fields.
    pub fn check_grouping(&mut self, now: &[KeyedEdge]) -> Result<Whole, Fault> {
        let (spec, bolt) =
            (StateSpec::untyped(GROUPING, StateKind::Position), self.ctx.component());
        let logs = self.claim_logs(&spec)?;
        let saved = logs.iter().flatten().next().map(|part| KeyedEdge::decode(part)).transpose()?;
        let has_keys = self.restore.states.iter().any(|state| state.spec.kind.is_partitioned());
        let saved = saved.filter(|_| has_keys).unwrap_or_default();
        let is_renamed = |edge: &&KeyedEdge| {
            self.policy.renamed_keys.iter().any(|(name, was)| name == bolt && *was == edge.fields)
        };
        let mut unexplained = saved.iter().filter(|edge| !is_renamed(edge));
        if let Some((then, now)) =
            unexplained.find_map(|edge| Some((&edge.fields, &edge.usurper(&saved, now)?.fields)))
        {
            self.give_up_all(
                &format!(
                    "its state was kept by `fields({then})`, and its edge is now `fields({now})`"
                ),
                &format!(
                    "Undo that change, or if the keys are the same, say so with \
                     `Checkpoints::renamed_key({bolt:?}, {then:?})`"
                ),
            )?;
        }
        Ok(self.whole(spec, &logs))
    }

    /// Deals with the states that nothing has claimed. Returns what has been converted or discarded.
    pub fn close(mut self) -> Result<Vec<String>, Fault> {
        for SavedState { spec, .. } in self.restore.states.clone().iter() {
            if !self.claimed.contains(&spec.name) && spec.name != GROUPING {
                self.give_up(
                    spec,
                    &"it no longer takes a state of that name. Bring the name back",
                )?;
            }
        }
        if self.ctx.task_index() == 0 {
            self.changes.iter().for_each(|change| tracing::warn!("{change}"));
        }
        Ok(self.changes)
    }

    fn give_up(&mut self, saved: &StateSpec, why: &dyn Display) -> Result<(), Fault> {
        let (component, name, parameter) = (self.ctx.component(), &saved.name, saved.parameter());
        if self.policy.discards(component, parameter) {
            self.changes.push(format!("`{component}.{name}` is discarded, as it no longer fits"));
            return Ok(());
        }
        let place = if name == CONNECTOR || self.has_settings {
            String::new()
        } else {
            format!(".{parameter}")
        };
        Err(self.refusal(format_args!("its saved state `{name}` does not fit: {why}"), &place))
    }

    /// Its watermark stays, since windows that have closed must stay so.
    fn give_up_all(&mut self, why: &str, remedy: &str) -> Result<(), Fault> {
        let component = self.ctx.component();
        if !self.policy.discards(component, SETTINGS) {
            return Err(self.refusal(format_args!("{why}. {remedy}"), ""));
        }
        self.changes.push(format!("all of `{component}` is discarded, as {why}"));
        let time = self.restore.states.iter().filter(|saved| saved.spec.name == TIME);
        self.restore.states = time.cloned().collect();
        Ok(())
    }

    fn refusal(&self, why: impl Display, place: &str) -> Fault {
        let given = match &self.policy.discarded[..] {
            [] => String::new(),
            names => format!(", which is not among the {names:?} that were given"),
        };
        Fault::permanent(format_args!(
            "{why}. Or let the state go with `Checkpoints::discard(\"{}{place}\")`{given}",
            self.ctx.component()
        ))
    }

    /// The log of a task that takes over one former task's part.
    pub fn whole(&self, spec: StateSpec, logs: &[Vec<Bytes>]) -> Whole {
        let own = logs.get(self.ctx.task_index()).filter(|_| logs.len() == self.ctx.task_count());
        Whole::new(Arc::new(spec), own.and_then(|log| log.last()).map(|part| &part[..]))
    }
}

/// Only values may change. A key decides which task has it, and keys that differed might become equal.
fn convert(saved: &StateSpec, now: &StateSpec) -> Result<Conversion, String> {
    let keys = |spec: &StateSpec| {
        let keys = spec.schemas.split_last().map(|(_, keys)| keys);
        keys.map(|keys| keys.iter().map(Schema::outline).collect::<Vec<_>>())
    };
    if saved.kind != now.kind {
        return Err("it is another kind of state. Undo that".into());
    } else if keys(saved) != keys(now) || now.schemas.is_empty() {
        return Err("the type of a key cannot change. Undo that".into());
    }
    Conversion::between(&record_schema(saved), &record_schema(now))
}

/// That of the state's records, as `list` and `map` write them.
fn record_schema(spec: &StateSpec) -> Schema {
    let mut schema = spec.schemas.last().expect("it has a value").clone();
    let value = schema.root.clone();
    schema.root = match spec.kind {
        StateKind::List => Type::Tuple(vec![Type::Unsigned(64), Type::List(value.into())]),
        StateKind::Map => {
            let entry = vec![schema.include(&spec.schemas[1]), Type::Optional(value.into())];
            Type::Tuple(vec![Type::Bool, Type::List(Type::Tuple(entry).into())])
        }
        _ => value,
    };
    schema
}
