//! What a plan must come to, worked out one node at a time.
//!
//! No node's output depends on the order of its input, other than in its own order. Each number is a
//! hash of all that led to it, so a row that is lost or repeated anywhere shows in the sinks.

use std::collections::BTreeMap;

use storm_core::KeyHasher;

use super::plan::{Kind, MAX_TRIES, Node, Plan};
use crate::sink::database::Row;

const KEYS: u64 = 5;
pub const RATES: u64 = 8;

/// How a row always fails at a node.
#[derive(Clone, Copy, PartialEq)]
pub enum Poison {
    Plain,
    Permanent,
    Panic,
}

impl Node {
    /// The row that it makes of these numbers.
    pub fn row(&self, from: &[u64]) -> Row {
        let mut hasher = KeyHasher::default();
        hasher.write_number(self.number as u64);
        from.iter().for_each(|&number| hasher.write_number(number));
        let number = hasher.finish();
        Row { key: number % KEYS, number }
    }

    pub fn poison_in(&self, row: &Row) -> Option<Poison> {
        let hash = self.row(&[row.number, 1, 1]).number;
        let kinds = [Poison::Plain, Poison::Permanent, Poison::Panic];
        let kind = if self.kind == Kind::Fragile { 2 } else { (hash >> 32) as usize % 3 };
        self.poison.filter(|&one_in| hash.is_multiple_of(one_in)).map(|_| kinds[kind])
    }

    /// A change to its table: a key, and its new rate if it keeps one.
    pub fn rate(&self, at: u64) -> (u64, Option<u64>) {
        let Row { key, number } = self.row(&[at]);
        (key, Some(number).filter(|it| !it.is_multiple_of(4)))
    }

    /// What a relay emits.
    pub fn copies(&self, row: &Row) -> impl Iterator<Item = Row> {
        (0..1 + self.size / 4).map(|copy| self.row(&[row.number, copy]))
    }
}

pub fn is_refused(number: u64) -> bool {
    number.is_multiple_of(41)
}

/// What stands for a dead letter.
pub fn stamp(component: &str, number: u64, tries: u32) -> u64 {
    KeyHasher::hash(&(KeyHasher::hash(component), number, tries))
}

/// The numbers in the two sinks, in order. The first has each key's final state too.
pub fn outcome(plan: &Plan) -> (Vec<u64>, Vec<u64>) {
    let (mut outputs, mut rows, mut letters) = (Vec::<Vec<Row>>::new(), Vec::new(), Vec::new());
    for (node, inputs) in plan.nodes.iter().zip(&plan.inputs) {
        let mut input: Vec<_> = inputs.iter().flat_map(|&from| outputs[from].clone()).collect();
        for row in input.extract_if(.., |row| node.poison_in(row).is_some()) {
            let tries = if node.poison_in(&row) == Some(Poison::Permanent) { 1 } else { MAX_TRIES };
            letters.push(stamp(&node.name(), row.number, tries));
        }
        outputs.push(process(node, &input, &mut rows));
    }
    rows.extend(plan.outputs.iter().flat_map(|&from| outputs[from].clone()));
    let (refused, mut rows): (Vec<_>, Vec<_>) =
        rows.iter().map(|row| row.number).partition(|&it| is_refused(it));
    letters.extend(refused.into_iter().map(|number| stamp("sink", number, 1)));
    rows.sort_unstable();
    letters.sort_unstable();
    (rows, letters)
}

fn process(node: &Node, input: &[Row], summaries: &mut Vec<Row>) -> Vec<Row> {
    match node.kind {
        Kind::Source | Kind::AsyncSource => {
            let of_task = |task| (0..node.rows).map(move |at| node.row(&[task, at]));
            (0..node.tasks as u64).flat_map(of_task).collect()
        }
        Kind::Relay | Kind::Async => input.iter().flat_map(|row| node.copies(row)).collect(),
        Kind::Batcher | Kind::Delay => input.iter().map(|row| node.row(&[row.number])).collect(),
        Kind::Lookup => {
            let rates: BTreeMap<_, _> = (0..RATES).map(|at| node.rate(at)).collect();
            let rate = |row: &Row| rates.get(&row.key).copied().flatten().unwrap_or(0);
            input.iter().map(|row| node.row(&[row.number, rate(row)])).collect()
        }
        Kind::Keeper | Kind::Fragile | Kind::Total => {
            let mut by_key = BTreeMap::<_, Vec<_>>::new();
            for row in input {
                let key = if node.kind == Kind::Total { 0 } else { row.key };
                by_key.entry(key).or_default().push(row.number);
            }
            summaries.extend(by_key.iter().map(|(&key, numbers)| summary(node, key, numbers)));
            let counts = by_key.iter().map(|(&key, numbers)| (key, numbers.len() as u64));
            counts
                .flat_map(|(key, count)| (1..=count).map(move |at| node.row(&[key, at])))
                .collect()
        }
    }
}

fn summary(node: &Node, key: u64, numbers: &[u64]) -> Row {
    let count = numbers.len() as u64;
    let mut state = vec![key, count, numbers.iter().fold(0, |sum, &it| it.wrapping_add(sum))];
    if node.kind == Kind::Keeper {
        state.extend(count.saturating_sub(3) + 1..=count);
        for entry in 0..4 {
            let seen = numbers.iter().filter(|&number| number % 4 == entry).count() as u64 % 3;
            state.extend([entry, seen].into_iter().filter(|_| seen > 0));
        }
    }
    node.row(&state)
}
