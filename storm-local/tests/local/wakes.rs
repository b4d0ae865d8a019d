//! A bolt's other threads can have it called.

use storm_core::prelude::*;
use storm_core::{Blocking, Bolt, Execute, Input};
use storm_local::testkit::BoltHarness;

/// Passes each number on when it is woken, and cannot bear a zero.
#[derive(Default)]
struct Deferring(Vec<Tracked<u64>>);

impl Bolt for Deferring {
    type Outputs = Out<u64>;
    type Mode = Blocking;

    fn woken(&mut self, out: &mut Out<u64>, _: &Context) -> Result<(), Fault> {
        for number in self.0.drain(..) {
            if *number == 0 {
                return Err(Fault::permanent("a zero"));
            }
            out.emit_anchored([&number], *number);
            number.ack();
        }
        Ok(())
    }
}

impl Execute<u64> for Deferring {
    fn execute(
        &mut self,
        input: Input<'_, u64>,
        _: &mut Out<u64>,
        _: &Source,
        ctx: &Context,
    ) -> Result<(), Fault> {
        self.0.push(input.track());
        ctx.waker().wake();
        Ok(())
    }
}

#[test]
fn a_woken_bolt_can_emit() {
    let mut bolt = BoltHarness::of(Deferring::default()).input::<u64>("numbers").start();
    let number = bolt.feed(7_u64);
    assert_eq!((bolt.emitted::<u64>("out"), bolt.acked()), (vec![7], vec![number]));
}

#[test]
#[should_panic = "failed in woken: a zero"]
fn a_permanent_error_from_a_woken_bolt_ends_the_run() {
    BoltHarness::of(Deferring::default()).input::<u64>("numbers").start().feed(0_u64);
}
