//! The bolts of a random graph. Each changes its state and emits before it learns that its call fails.

use std::panic::resume_unwind;

use storm_core::Timestamp;
use storm_local::DeadLetter;

use super::model::{Poison, stamp};
use super::plan::{Kind, Node, Routing};
use super::probe::{Probe, Stage};
use crate::sink::database::Row;
use crate::support::*;

/// What every component is made of.
#[derive(Clone)]
pub struct Part {
    pub node: Node,
    pub probe: Probe,
}

impl Part {
    /// Where every task gets each row, only one acts on it.
    fn owns(&self, row: &Row, ctx: &Context) -> bool {
        self.node.routing != Routing::All
            || row.number % ctx.task_count() as u64 == ctx.task_index() as u64
    }

    fn verdict(&self, row: &Row) -> Result<(), Fault> {
        let Self { node, probe } = self;
        let mishap = match node.poison_in(row) {
            Some(poison) => poison,
            None if !probe.chance(node.flakiness) => return Ok(()),
            None if node.kind != Kind::Fragile && probe.chance(0.5) => {
                return Err(Fault::transient("an outage"));
            }
            None if !probe.is_first_mishap(node.number, row.number) => return Ok(()),
            None if node.kind == Kind::Fragile => Poison::Panic,
            None => Poison::Plain,
        };
        match mishap {
            Poison::Permanent => Err(Fault::permanent("for good")),
            // This kind of panic prints nothing.
            Poison::Panic if node.kind != Kind::Batcher => resume_unwind(Box::new("a panic")),
            _ => Err(Fault::new("an error")),
        }
    }

    /// Counts a row, and emits that count.
    fn count(&self, key: u64, row: &Row, tally: &mut Tally, out: &mut Out<Row>) {
        (tally.count, tally.sum) = (tally.count + 1, tally.sum.wrapping_add(row.number));
        // Small states are kept in the manifest, and larger ones in files of their own.
        tally.padding = "x".repeat(if self.node.size > 1 { 2_100 } else { 0 });
        out.emit(self.node.row(&[key, tally.count]));
    }
}

#[tuple]
#[derive(Default)]
pub struct Tally {
    count: u64,
    sum: u64,
    padding: String,
}

#[derive(Clone)]
pub struct Relay(pub Part);

#[bolt]
impl Relay {
    fn execute(&mut self, row: Row, out: &mut Out<Row>, ctx: &Context) -> Result<(), Fault> {
        if !self.0.owns(&row, ctx) {
            return Ok(());
        }
        self.0.node.copies(&row).for_each(|copy| out.emit(copy));
        self.0.verdict(&row)
    }

    fn barrier(&mut self) {
        self.0.probe.enter(Stage::Aligning);
    }
}

#[derive(Clone)]
pub struct Awaiting(pub Part);

#[bolt]
impl Awaiting {
    async fn execute(&self, row: Row, out: &mut Out<Row>, ctx: &Context) -> Result<(), Fault> {
        if !self.0.owns(&row, ctx) {
            return Ok(());
        }
        self.0.node.copies(&row).for_each(|copy| out.emit(copy));
        tokio::time::sleep(ms(row.number % 3)).await;
        self.0.verdict(&row)
    }
}

/// Holds its rows until it has a batch, and then settles each by itself.
pub struct Batcher(pub Part, pub Vec<Tracked<Row>>);

#[bolt]
impl Batcher {
    fn execute(&mut self, row: Tracked<Row>, out: &mut Out<Row>, ctx: &Context) {
        if !self.0.owns(&row, ctx) {
            return row.ack();
        }
        self.1.push(row);
        if self.1.len() as u64 == self.0.node.size {
            self.flush(out);
        }
    }

    fn barrier(&mut self, out: &mut Out<Row>) {
        self.0.probe.enter(Stage::Aligning);
        self.flush(out);
    }

    fn flush(&mut self, out: &mut Out<Row>) {
        for row in self.1.drain(..) {
            match self.0.verdict(&row) {
                Ok(()) => {
                    out.emit(self.0.node.row(&[row.number]));
                    row.ack();
                }
                Err(fault) => row.fail_with(fault),
            }
        }
    }
}

#[derive(Clone)]
pub struct Lookup(pub Part);

#[bolt]
impl Lookup {
    #[input]
    fn rate(&mut self, (key, rate): (u64, Option<u64>), rates: &mut SharedTable<u64, u64>) {
        match rate {
            Some(rate) => rates.insert(key, rate),
            None => _ = rates.remove(&key),
        }
    }

    #[input]
    fn row(
        &mut self,
        row: Row,
        rates: &SharedTable<u64, u64>,
        out: &mut Out<Row>,
        ctx: &Context,
    ) -> Result<(), Fault> {
        if !self.0.owns(&row, ctx) {
            return Ok(());
        }
        out.emit(self.0.node.row(&[row.number, rates.get(&row.key).copied().unwrap_or(0)]));
        self.0.verdict(&row)
    }
}

/// Has a value, a list and a map for each key. Like the next two, it sums them up at any `finish`,
/// though what a killed run emits there must never be committed.
#[derive(Clone)]
pub struct Keeper(pub Part);

#[bolt]
impl Keeper {
    fn execute(
        &mut self,
        row: Row,
        tally: &mut State<u64, Tally>,
        latest: &mut ListState<u64, u64>,
        seen: &mut MapState<u64, u64, u64>,
        out: &mut Out<Row>,
    ) -> Result<(), Fault> {
        self.0.count(row.key, &row, tally.or_default(), out);
        latest.push(tally.or_default().count);
        if latest.len() > 3 {
            latest.pop_front();
        }
        *seen.or_default(row.number % 4) += 1;
        if seen.get(&(row.number % 4)) == Some(&3) {
            seen.remove(&(row.number % 4));
        }
        self.0.verdict(&row)
    }

    fn barrier(&mut self) {
        self.0.probe.enter(Stage::Aligning);
    }

    fn finish(
        &mut self,
        tally: &mut State<u64, Tally>,
        latest: &mut ListState<u64, u64>,
        seen: &mut MapState<u64, u64, u64>,
        summary: &mut Out<Row>,
    ) {
        let mut all = std::collections::BTreeMap::<_, Vec<_>>::new();
        all.extend(tally.drain().map(|(key, it)| (key, vec![key, it.count, it.sum])));
        latest.for_each_key(|list| all.entry(*list.key()).or_default().extend(list.take()));
        seen.for_each_key(|map| {
            let state = all.entry(*map.key()).or_default();
            state.extend(map.iter().flat_map(|(&entry, &count)| [entry, count]));
        });
        all.values().for_each(|state| summary.emit(self.0.node.row(state)));
    }
}

/// It returns no `Result`, so its first panic is a rollback.
#[derive(Clone)]
pub struct Fragile(pub Part);

#[bolt]
impl Fragile {
    fn execute(&mut self, row: Row, tally: &mut State<u64, Tally>, out: &mut Out<Row>) {
        self.0.count(row.key, &row, tally.or_default(), out);
        self.0.verdict(&row).unwrap();
    }

    fn barrier(&mut self) {
        self.0.probe.enter(Stage::Aligning);
    }

    fn finish(&mut self, tally: &State<u64, Tally>, summary: &mut Out<Row>) {
        tally.iter().for_each(|(&key, it)| summary.emit(self.0.node.row(&[key, it.count, it.sum])));
    }
}

#[derive(Clone)]
pub struct Total(pub Part);

#[bolt]
impl Total {
    fn execute(
        &mut self,
        row: Row,
        tally: &mut State<(), Tally>,
        out: &mut Out<Row>,
    ) -> Result<(), Fault> {
        self.0.count(0, &row, tally.or_default(), out);
        self.0.verdict(&row)
    }

    fn finish(&mut self, tally: &State<(), Tally>, summary: &mut Out<Row>) {
        tally.iter().for_each(|(_, it)| summary.emit(self.0.node.row(&[0, it.count, it.sum])));
    }
}

/// Emits each row at a timer of its own, unless a tick or the end comes first.
#[derive(Clone)]
pub struct Delay(pub Part);

#[bolt]
impl Delay {
    fn execute(
        &mut self,
        row: Row,
        waiting: &mut MapState<u64, i64, Vec<u64>>,
        ctx: &Context,
    ) -> Result<(), Fault> {
        let now = ctx.timestamp().millis();
        let due = now + (row.number % 40) as i64;
        waiting.or_default(due).push(row.number);
        waiting.wake_at_clock(Timestamp::from_millis(due));
        // It is after every timer, so it must never remove anything.
        let last = *waiting.iter().next_back().unwrap().0;
        waiting.expire_after(ms((last - now) as u64 + 1));
        self.0.verdict(&row)
    }

    fn timer(
        &mut self,
        at: Timestamp,
        waiting: &mut MapState<u64, i64, Vec<u64>>,
        out: &mut Out<Row>,
    ) -> Result<(), Fault> {
        let is_first = waiting.iter().next().is_some_and(|(&first, _)| first == at.millis());
        // A timer that was lost, repeated or out of order makes a row that the model lacks.
        let numbers = waiting.remove(&at.millis()).filter(|_| is_first).unwrap_or(vec![0]);
        numbers.iter().for_each(|&number| out.emit(self.0.node.row(&[number])));
        let fails = self.0.probe.chance(self.0.node.flakiness);
        if fails { Err(Fault::transient("an outage")) } else { Ok(()) }
    }

    fn tick(&mut self, waiting: &mut MapState<u64, i64, Vec<u64>>, out: &mut Out<Row>) {
        waiting.for_each_key(|waiting| {
            waiting.cancel_timers();
            let numbers = waiting.take().into_values().flatten();
            numbers.for_each(|number| out.emit(self.0.node.row(&[number])));
        });
    }

    fn finish(&mut self, waiting: &mut MapState<u64, i64, Vec<u64>>, out: &mut Out<Row>) {
        self.tick(waiting, out);
    }
}

/// Makes a number of each dead letter.
#[derive(Clone)]
pub struct Stamp(pub Probe);

#[bolt]
impl Stamp {
    fn prepare(&mut self) {
        self.0.enter(Stage::Preparing);
    }

    fn execute(&mut self, letter: DeadLetter<Row>, out: &mut Out<u64>) {
        out.emit(stamp(&letter.component.unwrap(), letter.tuple.number, letter.tries));
    }

    fn finish(&mut self) {
        self.0.enter(Stage::Finishing);
    }

    fn cleanup(&mut self) {
        self.0.enter(Stage::Exiting);
    }
}
