//! Matches a task's states with those of a checkpoint, by name, and takes their snapshots.

use std::sync::Arc;

use bytes::Bytes;

use super::keyed::{AnyKeyed, Heir};
use super::whole::{AnyPosition, Whole};
use crate::checkpoint::Policy;
use crate::checkpoint::snapshot::{Restore, SavedState, Snapshot, StateKind, StateSpec};
use crate::codec::{self, Error, Schema, schema_of};
use crate::participant::{Inheritance, Participant};
use crate::topology::ComponentKind;
use crate::{Context, Fault, Outputs, Timestamp};

/// The name of a [`Participant`]'s state. No parameter can have it.
const CONNECTOR: &str = "(connector)";

/// The name of a bolt's watermark, or of the greatest time that a spout has emitted.
const TIME: &str = "(time)";

/// The name of a bolt's [`state_settings`](crate::Bolt::state_settings).
const SETTINGS: &str = "(settings)";

#[derive(Default)]
pub struct Saver {
    /// In the order that the outputs have them.
    logs: Vec<Arc<StateSpec>>,
    position: Option<Whole>,
    connector: Option<Whole>,
    time: Option<Whole>,
    settings: Option<Whole>,
    settings_text: Vec<u8>,
    pub restored_time: Timestamp,
    /// The snapshots so far of the checkpoint that is being taken.
    taken: Vec<Snapshot>,
    /// How many logs those are of.
    next_log: usize,
    is_durable: bool,
    is_first_task: bool,
}

/// What a task starts from.
struct Estate<'a> {
    restore: Restore,
    policy: &'a Policy,
    ctx: &'a Context,
    claimed: Vec<String>,
}

impl Estate<'_> {
    /// Calls `load` with the state's logs, or with none if they do not fit and may be discarded.
    fn claim<R>(
        &mut self,
        spec: &StateSpec,
        mut load: impl FnMut(&[Vec<Bytes>]) -> Result<R, Fault>,
    ) -> Result<R, Fault> {
        self.claimed.push(spec.name.clone());
        let Some(saved) = self.restore.states.iter().find(|it| it.spec.name == spec.name) else {
            return load(&[]);
        };
        let (then, now) = (describe(&saved.spec), describe(spec));
        let loaded = if then == now {
            load(&saved.logs)
        } else {
            Err(Fault::new(format_args!("it was {then}, and is now {now}")))
        };
        loaded.or_else(|why| self.give_up(saved, &why).and_then(|()| load(&[])))
    }

    fn give_up(&self, saved: &SavedState, why: &dyn std::fmt::Display) -> Result<(), Fault> {
        let (component, name) = (self.ctx.component(), &saved.spec.name);
        let parameter = name.split(' ').next().unwrap_or_default();
        if self.policy.discards(component, parameter) {
            tracing::warn!(component, "discarded the saved state `{name}`: {why}");
            return Ok(());
        }
        let place = if name == CONNECTOR { String::new() } else { format!(".{parameter}") };
        Err(Fault::permanent(format_args!(
            "its saved state `{name}` does not fit: {why}. Undo that change, or let the state go \
             with `Checkpoints::discard(\"{component}{place}\")`"
        )))
    }

    /// The log of a task that takes over one former task's part.
    fn whole(&self, spec: StateSpec, logs: &[Vec<Bytes>]) -> Whole {
        let own = logs.get(self.ctx.task_index()).filter(|_| logs.len() == self.ctx.task_count());
        Whole::new(Arc::new(spec), own.and_then(|log| log.last()).map(|part| &part[..]))
    }
}

fn unreadable(error: Error) -> Fault {
    Fault::new(format_args!("today's type cannot read it, as {}", error.without_advice()))
}

fn describe(spec: &StateSpec) -> String {
    let types: Vec<_> = spec.schemas.iter().map(Schema::outline).collect();
    format!("{:?}<{}>", spec.kind, types.join(", "))
}

fn each_log(
    outputs: &mut impl Outputs,
    mut visit: impl FnMut([&'static str; 2], StateKind, &mut dyn AnyKeyed) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut result = Ok(());
    outputs.each_state(|name, state| {
        state.each_log(&mut |suffix, kind, keyed| {
            if result.is_ok() {
                result = visit([name, suffix], kind, keyed);
            }
        });
    });
    result
}

impl Saver {
    /// Restores all that the task has. `None` if the topology is not stateful.
    pub fn restore(
        outputs: &mut impl Outputs,
        participant: Option<&mut dyn Participant>,
        settings: &str,
        ctx: &Context,
    ) -> Result<Option<Self>, Fault> {
        let Some(policy) = &ctx.0.layout.checkpoints else { return Ok(None) };
        let restore = ctx.0.host.checkpoints.take_restore();
        let estate = &mut Estate { restore, policy, ctx, claimed: Vec::new() };
        let (is_durable, is_first_task) = (policy.store.is_some(), ctx.task_index() == 0);
        let mut saver = Self { is_durable, is_first_task, ..Self::default() };
        saver.restore_settings(estate, settings)?;
        each_log(outputs, |name, kind, keyed| saver.restore_log(estate, name, kind, keyed))?;
        outputs.each_state(|_, state| state.start(ctx.0.host.clock.clone()));
        if let Some((name, position)) = outputs.position() {
            saver.position = Some(restore_position(estate, name, position)?);
        }
        if let Some(participant) = participant {
            saver.connector = Some(restore_participant(estate, participant)?);
        }
        saver.restore_time(estate)?;
        let states = estate.restore.states.iter();
        for saved in states.filter(|saved| !estate.claimed.contains(&saved.spec.name)) {
            estate.give_up(saved, &"it no longer takes a state of that name")?;
        }
        Ok(Some(saver))
    }

    /// Comes first, since it may discard the rest.
    fn restore_settings(&mut self, estate: &mut Estate<'_>, now: &str) -> Result<(), Fault> {
        if now.is_empty() {
            return Ok(());
        }
        let spec =
            StateSpec { name: SETTINGS.to_owned(), kind: StateKind::Position, schemas: Vec::new() };
        let (logs, component) =
            (estate.claim(&spec, |logs| Ok(logs.to_vec()))?, estate.ctx.component());
        let mut saved = logs.iter().filter_map(|log| log.last());
        if let Some(then) = saved.find(|then| *then != now.as_bytes()) {
            let then = String::from_utf8_lossy(then);
            if !estate.policy.discards(component, SETTINGS) {
                return Err(Fault::permanent(format_args!(
                    "its state was saved for {then}, and does not fit {now}. Undo that change, or \
                     let the state go with `Checkpoints::discard(\"{component}\")`"
                )));
            }
            tracing::warn!(component, "discarded the state that was saved for {then}");
            let time = estate.restore.states.iter().filter(|saved| saved.spec.name == TIME);
            estate.restore.states = time.cloned().collect();
        }
        (self.settings, self.settings_text) = (Some(estate.whole(spec, &logs)), now.into());
        Ok(())
    }

    fn restore_log(
        &mut self,
        estate: &mut Estate<'_>,
        name: [&str; 2],
        kind: StateKind,
        keyed: &mut dyn AnyKeyed,
    ) -> Result<(), Fault> {
        let spec = StateSpec { name: name.concat(), kind, schemas: keyed.schemas() };
        let (index, count) = (estate.ctx.task_index(), estate.ctx.task_count());
        let is_shared = kind == StateKind::Table;
        let heir = Heir { index, count, seed: estate.restore.store_id, is_shared };
        estate.claim(&spec, |logs| {
            let inherited =
                if logs.is_empty() { 0..0 } else { kind.inherited(index, count, logs.len()) };
            keyed.restore(logs, inherited, heir).map_err(unreadable)
        })?;
        self.logs.push(Arc::new(spec));
        Ok(())
    }

    fn restore_time(&mut self, estate: &mut Estate<'_>) -> Result<(), Fault> {
        let (kind, schemas) = (StateKind::Position, vec![schema_of::<Timestamp>()]);
        let (spec, ctx) = (StateSpec { name: TIME.to_owned(), kind, schemas }, estate.ctx);
        let logs = estate.claim(&spec, |logs| Ok(logs.to_vec()))?;
        let is_spout = ctx.0.spec().kind == ComponentKind::Spout;
        // A bolt's windows that have closed must stay so. Another spout task's time proves nothing.
        let inherited = match logs.len() == ctx.task_count() {
            true => &logs[ctx.task_index()..=ctx.task_index()],
            false if is_spout => &[],
            false => &logs[..],
        };
        self.restored_time = Timestamp::MIN;
        for part in inherited.iter().filter_map(|log| log.last()) {
            let time = codec::decode(&mut &part[..]).map_err(unreadable)?;
            self.restored_time = self.restored_time.max(time);
        }
        let is_kept = ctx.has_watermarks() && (is_spout || ctx.0.spec().has_state);
        self.time = is_kept.then(|| estate.whole(spec, &logs));
        Ok(())
    }

    pub fn has_participant(&self) -> bool {
        self.connector.is_some()
    }

    /// Begins a task's part of a checkpoint. Without a position, the last one stands.
    pub fn begin(
        &mut self,
        position: Option<Vec<u8>>,
        participant: Option<&mut dyn Participant>,
        time: Timestamp,
        ctx: &Context,
    ) -> Result<(), Fault> {
        let connector = participant.map(|participant| participant.save(ctx)).transpose()?;
        let mut encoded = Vec::new();
        if time > Timestamp::MIN {
            codec::encode(&time, &mut encoded)?;
        }
        let logs = [&mut self.position, &mut self.connector, &mut self.time, &mut self.settings];
        let parts = [position, connector, Some(encoded), Some(self.settings_text.clone())];
        for (log, part) in logs.into_iter().zip(parts) {
            let Some(log) = log.as_mut().filter(|_| self.is_durable) else { continue };
            self.taken.push(part.map(|part| log.save(part)).unwrap_or_else(|| log.unchanged()));
        }
        Ok(())
    }

    /// Does a slice of the rest, and with the last returns the snapshots. Unless `takes_changes`,
    /// the keyed states stay as the last checkpoint has them.
    pub fn go_on(
        &mut self,
        outputs: &mut impl Outputs,
        takes_changes: bool,
    ) -> Result<Option<Vec<Snapshot>>, Fault> {
        let mut positions = 0..;
        each_log(outputs, |_, kind, keyed| {
            if positions.next() != Some(self.next_log) {
                return Ok(());
            }
            let spec = self.logs[self.next_log].clone();
            let saved = if !self.is_durable || (kind == StateKind::Table && !self.is_first_task) {
                Some((0, Vec::new()))
            } else if takes_changes {
                let place = || format!("its state `{}` cannot be saved", spec.name);
                keyed.save().map_err(|error| Fault::from(error).within(place()))?
            } else {
                Some((keyed.saved_parts(), Vec::new()))
            };
            if let Some((keeps, part)) = saved {
                self.taken.push(Snapshot { spec, keeps, part });
                self.next_log += 1;
            }
            Ok(())
        })?;
        Ok((self.next_log == self.logs.len()).then(|| {
            self.next_log = 0;
            std::mem::take(&mut self.taken)
        }))
    }
}

fn restore_position(
    estate: &mut Estate<'_>,
    name: &str,
    position: &mut dyn AnyPosition,
) -> Result<Whole, Fault> {
    let (kind, schemas) = (StateKind::Position, vec![position.schema()]);
    let spec = StateSpec { name: name.to_owned(), kind, schemas };
    let (index, count) = (estate.ctx.task_index(), estate.ctx.task_count());
    let logs = estate.claim(&spec, |logs| {
        if ![0, count].contains(&logs.len()) {
            return Err(Fault::new(format_args!(
                "the spout's tasks have gone from {} to {count}, and a `Position` is one task's \
                 own. Set `tasks`, or write a `Reader`, whose partitions can move",
                logs.len()
            )));
        }
        let own = logs.get(index).and_then(|log| log.last());
        own.map_or(Ok(()), |part| position.decode(part)).map_err(unreadable)?;
        Ok(logs.to_vec())
    })?;
    Ok(estate.whole(spec, &logs))
}

fn restore_participant(
    estate: &mut Estate<'_>,
    participant: &mut dyn Participant,
) -> Result<Whole, Fault> {
    let (kind, schemas) = (StateKind::Connector, Vec::new());
    let spec = StateSpec { name: CONNECTOR.to_owned(), kind, schemas };
    let (Restore { store_id, generation, .. }, is_durable) =
        (estate.restore.clone(), estate.policy.store.is_some());
    let logs = estate.claim(&spec, |logs| {
        let saved = logs.iter().map(|log| log.last().cloned().unwrap_or_default()).collect();
        participant.restore(Inheritance { store_id, generation, is_durable, saved })?;
        Ok(logs.to_vec())
    })?;
    Ok(estate.whole(spec, &logs))
}
