//! What an error becomes, and what a spout is told about it.

use std::io;
use std::sync::mpsc::{Sender, channel};

use storm_core::prelude::*;
use storm_local::LocalCluster;
use storm_macros::{bolt, spout, topology};

#[test]
fn a_fault_has_one_severity() {
    let flags = |fault: Fault| [fault.is_permanent(), fault.is_transient(), fault.is_panic()];
    assert_eq!(flags(Fault::new("no")), [false, false, false]);
    assert_eq!(flags(Fault::permanent("no")), [true, false, false]);
    assert_eq!(flags(Fault::transient("no")), [false, true, false]);
}

#[test]
fn an_error_keeps_each_of_its_sources_once() {
    #[derive(Debug, thiserror::Error)]
    enum Save {
        #[error("cannot save")]
        Terse(#[source] io::Error),
        #[error("cannot save ({0})")]
        Quoting(#[source] io::Error),
    }

    let full = || io::Error::other("disk full");
    assert_eq!(Fault::from(Save::Terse(full())).to_string(), "cannot save: disk full");
    assert_eq!(Fault::from(Save::Quoting(full())).to_string(), "cannot save (disk full)");
}

#[derive(Clone)]
struct Once {
    tuple: Option<u8>,
    failures: Sender<Failure>,
}

#[spout]
impl Once {
    fn next_tuple(&mut self, out: &mut SpoutOut<u8>) -> Next {
        self.tuple.take().into_iter().for_each(|tuple| out.emit_with_id(tuple, ()));
        Next::Done
    }

    fn fail(&mut self, (): (), why: Failure) {
        self.failures.send(why).unwrap();
    }
}

#[derive(Clone)]
struct Settle(fn(Tracked<u8>));

#[bolt]
impl Settle {
    fn execute(&mut self, input: Tracked<u8>) {
        self.0(input);
    }
}

fn failure_after(settle: fn(Tracked<u8>)) -> Failure {
    let (failures, heard) = channel();
    let topology = topology! {
        spout once = Once { tuple: Some(1), failures };
        bolt settle = Settle(settle);
        once => settle by shuffle;
    };
    LocalCluster::new().submit("faults", Config::default(), topology).unwrap().wait().unwrap();
    let failure = heard.try_recv().unwrap();
    assert_eq!(failure.component(), Some("settle"));
    failure
}

#[test]
fn a_plain_fail_has_no_fault() {
    let failure = failure_after(Tracked::fail);
    assert_eq!(failure.reason(), Reason::Failed);
    assert!(failure.fault().is_none() && !failure.is_permanent() && !failure.is_shared());
    assert_eq!(failure.to_string(), "bolt `settle` called `fail`");
}

#[test]
fn a_faults_text_and_severity_reach_the_spout() {
    let failure = failure_after(|input| input.fail_with(Fault::permanent("malformed")));
    assert_eq!((failure.reason(), failure.is_permanent()), (Reason::Error, true));
    assert_eq!(failure.to_string(), "in bolt `settle`: malformed");
    assert!(failure_after(|input| input.fail_with(Fault::transient("busy"))).is_transient());
}

#[test]
fn a_dropped_tuple_is_told_from_a_panic() {
    assert_eq!(failure_after(drop).reason(), Reason::Dropped);
    let failure = failure_after(|_| panic!("overflow"));
    assert_eq!(failure.reason(), Reason::Panic);
    assert!(failure.to_string().contains("overflow"), "{failure}");
}
