//! Components written on the traits, and wired with the builder, need no macro.

use std::ops::Range;
use std::sync::mpsc::{Sender, channel};

use storm_core::prelude::*;
use storm_core::topology::Options;
use storm_core::{
    Async, AsyncInput, Blocking, Bolt, Execute, ExecuteAsync, Input, NextTuple, Output, Outputs,
    Spout, TopologyBuilder,
};
use storm_grouping::{Fields, Global, Shuffle, field};
use storm_local::LocalCluster;

#[derive(Clone)]
pub struct Numbers(pub Range<u64>);

impl Spout<u64> for Numbers {
    type Outputs = SpoutOut<u64, u64>;
    type Mode = Blocking;
}

impl NextTuple<u64> for Numbers {
    fn next_tuple(&mut self, out: &mut Self::Outputs, _: &Context) -> Result<Next, Fault> {
        let Some(number) = self.0.next() else { return Ok(Next::Done) };
        out.emit_with_id(number, number);
        Ok(Next::Ready)
    }
}

#[derive(Clone)]
pub struct Increment;

impl Bolt for Increment {
    type Outputs = Out<u64>;
    type Mode = Blocking;
}

impl Execute<u64> for Increment {
    fn execute(
        &mut self,
        input: Input<'_, u64>,
        out: &mut Out<u64>,
        _: &Source,
        _: &Context,
    ) -> Result<(), Fault> {
        out.emit(input.take() + 1);
        Ok(())
    }
}

#[derive(Clone)]
struct Sort;

#[derive(Default)]
struct Parities {
    even: Out<u64>,
    odd: Out<u64>,
}

impl Outputs for Parities {
    const NAMES: &'static [&'static str] = &["even", "odd"];
    const OPTIONAL: &'static [&'static str] = &["even"];

    fn each(&mut self, mut visit: impl FnMut(&mut dyn Output)) {
        visit(&mut self.even);
        visit(&mut self.odd);
    }
}

impl Bolt for Sort {
    type Outputs = Parities;
    type Mode = Blocking;
}

impl Execute<u64> for Sort {
    fn execute(
        &mut self,
        input: Input<'_, u64>,
        out: &mut Parities,
        _: &Source,
        _: &Context,
    ) -> Result<(), Fault> {
        let input = input.track();
        let stream = if input.is_multiple_of(2) { &mut out.even } else { &mut out.odd };
        stream.emit_anchored([&input], *input);
        input.ack();
        Ok(())
    }
}

struct Collect(Sender<u64>);

impl Bolt for Collect {
    type Outputs = ();
    type Mode = Async;
}

impl ExecuteAsync<u64> for Collect {
    async fn execute(
        &self,
        input: AsyncInput<'_, u64>,
        (): &mut (),
        _: &Source,
        _: &Context,
    ) -> Result<(), Fault> {
        Ok(self.0.send(input.take())?)
    }
}

#[test]
fn a_chain_whose_length_is_chosen_at_run_time_runs() {
    let (sender, collected) = channel();
    let mut builder = TopologyBuilder::new();
    let mut stream = builder.spout("numbers", Options::default(), Numbers(0..6)).output();
    for step in 0..3 {
        let bolt = builder.bolt(&format!("step {step}"), Options::default().tasks(2), Increment);
        builder.connect(stream.to(&bolt), Shuffle::default());
        stream = bolt.output();
    }
    let sort = builder.bolt("sort", Options::default().executors(2), Sort);
    let collect =
        builder.bolt_with("collect", Options::default(), move |_| Collect(sender.clone()));
    builder.connect(stream.to(&sort), Fields::new(field("value", |number: &u64| number)));
    builder.connect(sort.stream(|streams| &streams.odd).to(&collect), Global);

    let cluster = LocalCluster::new();
    let report = cluster.submit("chain", Config::default(), builder.build()).unwrap().wait();
    let mut collected: Vec<_> = collected.try_iter().collect();
    collected.sort_unstable();
    assert_eq!((report.unwrap().acked, collected), (6, vec![3, 5, 7]));
}
