//! Restores a task's states from a checkpoint, and takes their snapshots.

use std::sync::Arc;

use super::estate::{Estate, Unfit};
use super::grouping::KeyedEdge;
use super::keyed::{AnyKeyed, Heir};
use super::whole::{AnyPosition, Whole, position_bytes};
use crate::checkpoint::snapshot::{CONNECTOR, Restore, Snapshot, StateKind, StateSpec, TIME};
use crate::codec::decoder::Decoder;
use crate::codec::{self, schema_of};
use crate::participant::{Inheritance, Participant};
use crate::topology::ComponentKind;
use crate::{Context, Fault, Outputs, Timestamp};

#[derive(Default)]
pub struct Saver {
    /// In the order that the outputs have them.
    logs: Vec<Arc<StateSpec>>,
    position: Option<Whole>,
    connector: Option<Whole>,
    time: Option<Whole>,
    /// The bolt's settings and grouping, each with the bytes that it has throughout the run.
    terms: Vec<(Whole, Vec<u8>)>,
    /// Which states were converted or discarded, in words.
    changes: Vec<String>,
    pub restored_time: Timestamp,
    /// The snapshots so far of the checkpoint that is being taken.
    taken: Vec<Snapshot>,
    /// How many logs those are of.
    next_log: usize,
    is_durable: bool,
    is_first_task: bool,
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
        let mut estate = Estate::new(restore, policy, ctx);
        let (is_durable, is_first_task) = (policy.store.is_some(), ctx.task_index() == 0);
        let mut saver = Self { is_durable, is_first_task, ..Self::default() };
        saver.check_terms(&mut estate, outputs, settings)?;
        each_log(outputs, |name, kind, keyed| saver.restore_log(&mut estate, name, kind, keyed))?;
        outputs.each_state(|_, state| state.start(ctx.0.host.clock.clone()));
        if let Some((name, position)) = outputs.position() {
            saver.position = Some(restore_position(&mut estate, name, position)?);
        }
        if let Some(participant) = participant {
            saver.connector = Some(restore_participant(&mut estate, participant)?);
        }
        saver.restore_time(&mut estate)?;
        saver.changes = estate.close()?;
        Ok(Some(saver))
    }

    /// For a task that is not going to start: what a start would convert, discard or be in doubt of.
    pub fn into_findings(
        self,
        participant: Option<&mut dyn Participant>,
        ctx: &Context,
    ) -> Result<Vec<String>, Fault> {
        let doubt = participant.map(|it| it.rehearse(ctx)).transpose()?.flatten();
        Ok(self.changes.into_iter().chain(doubt).collect())
    }

    /// Comes first, since it may discard the rest.
    fn check_terms(
        &mut self,
        estate: &mut Estate<'_>,
        outputs: &mut impl Outputs,
        settings: &str,
    ) -> Result<(), Fault> {
        if !settings.is_empty() {
            self.terms.push((estate.check_settings(settings)?, settings.into()));
        }
        let mut has_keys = false;
        outputs
            .each_state(|_, it| it.each_log(&mut |_, kind, _| has_keys |= kind.is_partitioned()));
        let edges = KeyedEdge::all_into(estate.ctx.graph(), estate.ctx.0.component);
        if has_keys && !edges.is_empty() {
            self.terms.push((estate.check_grouping(&edges)?, KeyedEdge::encode(&edges)));
        }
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
        estate.claim(&spec, |logs, conversion| {
            let inherited =
                if logs.is_empty() { 0..0 } else { kind.inherited(index, count, logs.len()) };
            Ok(keyed.restore(logs, inherited, heir, conversion)?)
        })?;
        self.logs.push(Arc::new(spec));
        Ok(())
    }

    fn restore_time(&mut self, estate: &mut Estate<'_>) -> Result<(), Fault> {
        let (kind, schemas) = (StateKind::Position, vec![schema_of::<Timestamp>()]);
        let (spec, ctx) = (StateSpec { name: TIME.to_owned(), kind, schemas }, estate.ctx);
        let logs = estate.claim_logs(&spec)?;
        let is_spout = ctx.0.spec().kind == ComponentKind::Spout;
        // A bolt's windows that have closed must stay so. Another spout task's time proves nothing.
        let inherited = match logs.len() == ctx.task_count() {
            true => &logs[ctx.task_index()..=ctx.task_index()],
            false if is_spout => &[],
            false => &logs[..],
        };
        self.restored_time = Timestamp::MIN;
        for part in inherited.iter().filter_map(|log| log.last()) {
            let time = codec::decode(&mut &part[..])?;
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
        let logs = [&mut self.position, &mut self.connector, &mut self.time];
        let parts = [position, connector, Some(encoded)];
        for (log, part) in logs.into_iter().zip(parts) {
            let Some(log) = log.as_mut().filter(|_| self.is_durable) else { continue };
            self.taken.push(part.map(|part| log.save(part)).unwrap_or_else(|| log.unchanged()));
        }
        let terms = self.terms.iter_mut().filter(|_| self.is_durable);
        self.taken.extend(terms.map(|(log, bytes)| log.save(bytes.clone())));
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
    let logs = estate.claim(&spec, |logs, conversion| {
        if ![0, count].contains(&logs.len()) {
            return Err(Unfit::Other(Fault::new(format_args!(
                "the spout's tasks have gone from {} to {count}, and a `Position` is one task's \
                 own. Set `tasks`, or write a `Reader`, whose partitions can move",
                logs.len()
            ))));
        }
        if let Some(part) = logs.get(index).and_then(|log| log.last()) {
            let input = &mut Decoder::new(position_bytes(part)?);
            match conversion {
                Some(conversion) => position.decode(&mut conversion.apply(input, &mut Vec::new())?),
                None => position.decode(input),
            }?;
        }
        Ok(logs.to_vec())
    })?;
    Ok(estate.whole(spec, &logs))
}

fn restore_participant(
    estate: &mut Estate<'_>,
    participant: &mut dyn Participant,
) -> Result<Whole, Fault> {
    let spec = StateSpec::untyped(CONNECTOR, StateKind::Connector);
    let (Restore { store_id, generation, .. }, is_durable) =
        (estate.restore.clone(), estate.policy.store.is_some());
    let logs = estate.claim(&spec, |logs, _| {
        let saved = logs.iter().map(|log| log.last().cloned().unwrap_or_default()).collect();
        participant
            .restore(Inheritance { store_id, generation, is_durable, saved })
            .map_err(Unfit::Other)?;
        Ok(logs.to_vec())
    })?;
    Ok(estate.whole(spec, &logs))
}
