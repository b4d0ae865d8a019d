//! The methods and parameters of spouts and bolts.

use std::time::Duration;

use storm_core::prelude::*;
use storm_macros::{bolt, spout, topology, tuple};

use crate::support::{Collect, Emit, run, through};

#[tuple]
struct Range {
    low: u8,
    high: u8,
}

#[test]
fn parameters_may_be_patterns_in_any_order_with_full_paths() {
    #[derive(Clone)]
    struct Width;

    #[bolt]
    impl Width {
        fn execute(&self, out: &mut storm_core::Out<u8>, Range { low, high }: self::Range) {
            out.emit(high - low);
        }
    }

    #[derive(Clone)]
    struct Double;

    #[bolt]
    impl Double {
        pub fn execute(
            &mut self,
            _: &::storm_core::Context,
            mut input: storm_core::Tracked<u8>,
            _: &storm_core::Source,
            r#final: &mut Out<u8>,
        ) {
            *input *= 2;
            r#final.emit(*input);
            input.ack();
        }
    }

    assert_eq!(through!([Range { low: 2, high: 5 }], Width), [3]);
    assert_eq!(through!([4], Double), [8]);
}

#[test]
fn a_spouts_methods_run_in_order() {
    #[derive(Clone)]
    struct Diary(Collect<&'static str>, Option<u8>);

    #[spout]
    impl Diary {
        fn open(&mut self, ctx: &Context) -> Result<(), Fault> {
            self.0.push("open");
            self.1 = ctx.config().get("first")?.or(Some(0));
            Ok(())
        }
        fn activate(&mut self) {
            self.0.push("activate");
        }
        fn next_tuple(&mut self, out: &mut SpoutOut<u8, &'static str>) -> Result<Next, String> {
            self.1.take().into_iter().for_each(|tuple| out.emit_with_id(tuple, "fail"));
            Ok(Next::Done)
        }
        fn fail(&mut self, id: &'static str, out: &mut SpoutOut<u8, &'static str>) {
            self.0.push(id);
            out.emit_with_id(1, "ack");
        }
        fn ack(&mut self, id: &'static str) {
            self.0.push(id);
        }
        fn deactivate(&mut self) {
            self.0.push("deactivate");
        }
        fn close(&mut self) {
            self.0.push("close");
        }
    }

    #[derive(Clone)]
    struct RefuseZero;

    #[bolt]
    impl RefuseZero {
        fn execute(&mut self, input: Tracked<u8>) {
            if *input == 0 { input.fail() } else { input.ack() }
        }
    }

    let calls = Collect::new();
    run(topology! {
        spout diary = Diary(calls.clone(), None);
        bolt refuse = RefuseZero;
        diary => refuse by none;
    });
    assert_eq!(calls.take(), ["open", "activate", "fail", "ack", "deactivate", "close"]);
}

#[test]
fn a_bolts_methods_share_a_stream_by_its_name() {
    struct Delay(Vec<Tracked<u8>>);

    #[bolt]
    impl Delay {
        fn execute(&mut self, input: Tracked<u8>, _out: &mut Out<String>) {
            self.0.push(input);
        }
        fn tick(&mut self, out: &mut Out<String>) {
            for held in self.0.drain(..) {
                out.emit_anchored([&held], held.to_string());
                held.ack();
            }
        }
        fn flush(&mut self, _: &mut Out<String>) {}
        fn finish(&mut self, end: End, out: &mut storm_core::Out<String>) {
            out.emit(format!("{end:?}"));
        }
    }

    let emitted = through!([7], |_| Delay(Vec::new()), tick = Duration::from_millis(5));
    assert_eq!(emitted, ["7", "InputEnded"]);
}

#[test]
fn a_bolt_takes_several_types_and_tells_senders_apart() {
    #[derive(Clone)]
    struct Describe(Collect<String>);

    #[bolt]
    impl Describe {
        #[input]
        fn number(&mut self, number: u8, source: &Source) {
            self.0.push(format!("{number} from {}.{}", source.component(), source.stream()));
        }
        #[input]
        fn range(&mut self, range: Tracked<Range>) {
            self.0.push(format!("{} to {}", range.low, range.high));
            range.ack();
        }
    }

    let seen = Collect::new();
    run(topology! {
        spout left = Emit::new([1_u8]);
        spout right = Emit::new([2_u8]);
        spout ranges = Emit::new([Range { low: 3, high: 4 }]);
        bolt describe = Describe(seen.clone());

        left => describe by shuffle;
        right => describe by shuffle;
        ranges => describe by shuffle;
    });
    assert_eq!(seen.sorted(), ["1 from left.out", "2 from right.out", "3 to 4"]);
}

#[test]
fn methods_may_be_alternatives_under_cfg() {
    #[derive(Clone)]
    struct Chosen;

    #[bolt]
    impl Chosen {
        #[cfg(test)]
        fn execute(&mut self, input: u8, out: &mut Out<u8>) {
            out.emit(input);
        }
        #[cfg(not(test))]
        fn execute(&mut self, _: u8, _out: &mut Out<u8>) {}
    }

    assert_eq!(through!([1], Chosen), [1]);
}

#[test]
fn spouts_and_bolts_emit_directly() {
    #[derive(Clone)]
    struct Deal(Option<u8>);

    #[spout]
    impl Deal {
        fn next_tuple(&mut self, out: &mut Direct<u8, u8>, ctx: &Context) -> Next {
            let Some(tuple) = self.0.take() else { return Next::Done };
            out.emit_to_with_id(ctx.tasks_of("relay").unwrap()[2], tuple, tuple);
            Next::Ready
        }
    }

    #[derive(Clone)]
    struct Relay;

    #[bolt]
    impl Relay {
        fn execute(&mut self, _: u8, out: &mut Direct<usize>, ctx: &Context) {
            out.emit_to(ctx.tasks_of("sink").unwrap()[0], ctx.task_index());
        }
    }

    let seen = Collect::new();
    let report = run(topology! {
        spout deal = Deal(Some(1));
        bolt relay(tasks = 3) = Relay;
        bolt sink = seen.clone();

        deal => relay by direct;
        relay => sink by direct;
    });
    assert_eq!((report.acked, seen.take()), (1, vec![2]));
}

#[test]
fn spouts_and_bolts_may_be_async() {
    #[derive(Clone)]
    struct Fetch(std::ops::Range<u8>);

    #[spout]
    impl Fetch {
        async fn next_tuple(&mut self, out: &mut SpoutOut<u8, u8>) -> std::io::Result<Next> {
            let Some(number) = async { self.0.next() }.await else { return Ok(Next::Done) };
            out.emit_with_id(number, number);
            Ok(Next::Ready)
        }
        fn ack(&mut self, _: u8) {}
    }

    #[derive(Clone)]
    struct Lookup(u8);

    #[bolt]
    impl Lookup {
        fn prepare(&mut self) {
            self.0 = 10;
        }
        async fn execute(
            &self,
            input: u8,
            out: &mut Out<u8>,
        ) -> Result<(), Box<dyn std::error::Error>> {
            out.emit(async { input + self.0 }.await);
            Ok(())
        }
        #[input]
        async fn range(&self, range: Tracked<Range>) {
            range.ack();
        }
        fn tick(&self) {}
    }

    let seen = Collect::new();
    let report = run(topology! {
        spout fetch = Fetch(0..3);
        bolt lookup(concurrency = 100, tick = Duration::from_millis(1)) = Lookup(0);
        bolt sink = seen.clone();

        fetch => lookup by shuffle;
        lookup => sink by global;
    });
    assert_eq!((report.acked, seen.take()), (3, vec![10, 11, 12]));
}
