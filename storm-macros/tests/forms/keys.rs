//! The ways to name a key, and an anchor.

use std::collections::BTreeSet;
use std::ops::Range;

use storm_core::Serde;
use storm_core::prelude::*;
use storm_macros::{bolt, topology, tuple};

use crate::support::{Collect, Emit, run};

#[tuple]
struct Payer {
    card: u8,
    r#type: bool,
}

#[tuple]
struct Payment {
    payer: Payer,
    pair: (u8, bool),
}

type Nested = ((u8, bool), f64);

/// Notes the task that each card reaches.
#[derive(Clone)]
struct Meet(Collect<(u8, usize)>);

#[bolt]
impl Meet {
    #[input]
    fn payment(&mut self, payment: Payment, ctx: &Context) {
        self.0.push((payment.payer.card, ctx.task_index()));
    }

    #[input]
    fn nested(&mut self, nested: Nested, ctx: &Context) {
        self.0.push((nested.0.0, ctx.task_index()));
    }

    #[input]
    fn pair(&mut self, pair: (u8, bool), ctx: &Context) {
        self.0.push((pair.0, ctx.task_index()));
    }
}

#[test]
fn a_key_reaches_one_task_however_it_is_named() {
    let pairs = || (0..40).map(|card| (card, true));
    let payment = |pair: (u8, bool)| Payment { payer: Payer { card: pair.0, r#type: true }, pair };
    let places = Collect::new();
    let topology = topology! {
        spout paths = Emit::new(pairs().map(payment));
        spout quoted = Emit::new(pairs().map(payment));
        spout paired = Emit::new(pairs().map(payment));
        spout positions = Emit::new(pairs().map(|pair| (pair, 0.5)));
        spout whole = Emit::new(pairs());
        bolt meet(tasks = 8) = Meet(places.clone());

        paths => meet by fields(payer.card, self.payer.r#type);
        quoted => meet by fields("pair.0", "payer.type");
        paired => meet by fields(pair);
        positions => meet by fields(0.0, 0.1);
        whole => meet by fields(self);
    };
    let names = topology.graph().edges.iter().map(|edge| edge.grouping.fields.join(" "));
    let written = ["payer.card payer.type", "pair.0 payer.type", "pair", "0.0 0.1", "self"];
    assert_eq!(Vec::from_iter(names), written);
    run(topology);
    let places = places.take();
    assert_eq!(places.len(), 200);
    assert!(BTreeSet::from_iter(places.iter().map(|place| place.1)).len() > 1);
    assert_eq!(BTreeSet::from_iter(places).len(), 40);
}

#[test]
fn a_wrapped_foreign_struct_is_grouped_by_its_own_fields() {
    let seen = Collect::<Serde<Range<u8>>>::new();
    run(topology! {
        spout ranges = Emit::new([Serde(1..2)]);
        bolt sink(executors = 2) = seen.clone();
        ranges => sink by fields(start);
    });
    assert_eq!(seen.take(), [Serde(1..2)]);
}

#[test]
fn a_lone_input_is_an_anchor() {
    #[derive(Clone)]
    struct Repeat;

    #[bolt]
    impl Repeat {
        fn execute(&mut self, input: Tracked<Vec<u8>>, out: &mut Out<u8>) {
            out.emit_anchored(&input, input[0]);
            out.emit_anchored(input.anchor(), input[1]);
            input.ack();
        }
    }

    #[derive(Clone)]
    struct RefuseZero;

    #[bolt]
    impl RefuseZero {
        fn execute(&mut self, number: u8) -> Result<(), &str> {
            if number == 0 { Err("zero") } else { Ok(()) }
        }
    }

    let source = Emit::new([vec![0, 1], vec![1, 0], vec![1, 1]]);
    let failures = source.failures.clone();
    let report = run(topology! {
        spout source = source;
        bolt repeat = Repeat;
        bolt sink = RefuseZero;
        source => repeat by shuffle;
        repeat => sink by shuffle;
    });
    assert_eq!((report.acked, failures.take().len()), (1, 2));
}
