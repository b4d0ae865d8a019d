//! What is compared with what. The first case of a table is its baseline.

use crate::case::{Case, Job};
use crate::forms::Form::{self, *};
use crate::forms::Keyed::{self, *};
use crate::keys::Keys::{self, *};

pub type Table = (&'static str, Vec<(&'static str, Case)>);

const KEYS: u64 = 100_000;
const MILLION: u64 = 1_000_000;

fn keyed(form: Keyed, keys: Keys, events: u64) -> Case {
    Case { job: Job::Keyed(form, keys), keys: KEYS, events, uses_system_allocator: false }
}

fn numbers(form: Form, events: u64) -> Case {
    Case { job: Job::Numbers(form), ..keyed(State, Numbers, events) }
}

fn by_keys(title: &'static str, case: impl Fn(Keyed) -> Case) -> Table {
    let forms = [
        ("`HashMap`, no acking", HashMap),
        ("`State`", State),
        ("The chain's `sum`", ChainSum),
        ("Tumbling, 10 s", Tumbling),
        ("The same, `combined`", Combined),
    ];
    (title, forms.map(|(name, form)| (name, case(form))).into())
}

#[rustfmt::skip] // A row per case.
pub fn all() -> Vec<Table> {
    let (many, some) = (60 * MILLION, 20 * MILLION);
    let state = ("`State`, in `topology!`", keyed(State, Numbers, many));
    let large = |form| Case { keys: KEYS / 10, ..numbers(form, some) };
    vec![
        ("Interfaces", vec![
            state,
            ("In a `TopologyBuilder`", numbers(Builder, many)),
            ("The chain's `fold`", numbers(ChainFold, many)),
            ("The same, after three steps", numbers(ChainAfterSteps, many)),
            ("The chain's `process`, which emits each", numbers(ChainProcess, many)),
        ]),
        by_keys("Keys: numbers", |form| keyed(form, Numbers, many)),
        by_keys("Keys: one of them hot", |form| keyed(form, Hot, many)),
        by_keys("Keys: 64 bytes", |form| keyed(form, Wide, some)),
        by_keys("Keys: `String`", |form| keyed(form, Text, some)),
        by_keys("Keys: `String`, with the system's allocator", |form| Case { uses_system_allocator: true, ..keyed(form, Text, some / 2) }),
        ("Values of 1 KB, 10,000 keys", vec![
            ("`HashMap`, no acking", large(LargeInHashMap)),
            ("`State`", large(Large)),
            ("In a bolt that returns a `Result`", large(LargeFallible)),
        ]),
        ("Lists, maps and timers", vec![
            state,
            ("`ListState` of the latest 16", numbers(List, some)),
            ("`MapState` of 50 entries", numbers(Map, some)),
            ("A timer for each event", numbers(ManyTimers, some / 2)),
            ("A timer that each event moves", numbers(MovedTimers, some)),
        ]),
        ("Windows", vec![
            state,
            ("Sliding, 60 s by 1 s", numbers(LongSliding, many)),
            ("Tumbling, 1 s, with 30 open", numbers(Disordered, many)),
            ("Of 10 events", numbers(Counted, some)),
            ("`collect`, 1 s", numbers(Collected, some)),
            ("`co_group`, 1 s", numbers(CoGroup, some)),
        ]),
        ("Sizes of input", vec![
            ("Tumbling, 10 s: 30 million events", keyed(Tumbling, Numbers, 30 * MILLION)),
            ("Ten times as many", keyed(Tumbling, Numbers, 300 * MILLION)),
            ("A tenth as many", keyed(Tumbling, Numbers, 3 * MILLION)),
        ]),
    ]
}

#[test]
fn every_case_gets_the_right_sums() {
    for (name, case) in all().into_iter().flat_map(|(_, cases)| cases) {
        Case { keys: 500, events: 10_000, ..case }.run().expect(name);
    }
}
