//! Closures that build one instance per task.

use std::sync::mpsc::{Receiver, channel};

use storm_core::prelude::*;
use storm_local::LocalCluster;
use storm_macros::{bolt, spout, topology};

use crate::support::{Emit, run, through};

struct Add(usize);

#[bolt]
impl Add {
    fn parse(text: &str) -> Result<Self, std::num::ParseIntError> {
        text.parse().map(Self)
    }

    fn execute(&mut self, input: usize, out: &mut Out<usize>) {
        out.emit(input + self.0);
    }
}

#[test]
fn a_closure_owns_what_it_captures() {
    let (amount, text) = (2, String::from("abc"));
    assert_eq!(through!([1], |_| Add(amount)), [3]);
    assert_eq!(through!([1], move |_| Add(text.len())), [4]);
    assert_eq!(through!([1], |ctx: &Context| Add(ctx.task_count()), tasks = 4), [5]);
}

#[test]
fn a_closure_may_return_a_result() {
    assert_eq!(through!([1], |_| Add::parse("2")), [3]);
    assert_eq!(through!([1], |_| -> Result<Add, String> { Ok(Add(2)) }), [3]);
}

#[test]
fn a_closure_that_ends_in_ok_needs_no_error_type() {
    assert_eq!(through!([1], |_| Ok(Add("2".parse()?))), [3]);
    let emitted = through!([1], |ctx| {
        let amount = ctx.config().get("amount")?;
        Ok(Add(amount.unwrap_or("2".parse()?)))
    });
    assert_eq!(emitted, [3]);
}

#[test]
fn a_closures_error_ends_the_run() {
    let topology = topology! {
        spout numbers = Emit::new([1]);
        bolt add = |_| Add::parse("two");

        numbers => add by shuffle;
        add => _;
    };
    let cluster = LocalCluster::new();
    let error = cluster.submit("forms", Config::default(), topology).unwrap().wait().unwrap_err();
    assert!(error.to_string().contains("invalid digit"), "{error}");
}

#[test]
fn a_closure_may_hand_over_what_cannot_be_cloned() {
    struct Drain(Receiver<u8>);

    #[spout]
    impl Drain {
        fn next_tuple(&mut self, out: &mut SpoutOut<u8>) -> Next {
            self.0.try_iter().for_each(|number| out.emit(number));
            Next::Done
        }
    }

    let (sender, receiver) = channel();
    sender.send(1).unwrap();
    let mut receiver = Some(receiver);
    let report = run(topology! {
        spout drain = |_| receiver.take().map(Drain).ok_or("only one task can drain");
        drain => _;
    });
    assert_eq!(report.emitted, 1);
}
