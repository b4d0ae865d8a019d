pub use std::time::Duration;

pub use storm_core::prelude::*;
pub use storm_drpc::{CallError, Function};
pub use storm_local::Running;
pub use storm_macros::{bolt, topology};
pub use test_support::{FOREVER, Keep, assert_mentions, eventually, ms, submit};

pub type Sum = Function<u64, u64, u64>;

pub fn sum(name: &str) -> Sum {
    Function::new(name, |sum: &mut u64, reply| *sum += reply, |sum| sum).deadline(FOREVER)
}

/// Emits the numbers from 1 to its input, and fails on 13.
#[derive(Clone)]
pub struct UpTo;

#[bolt]
impl UpTo {
    fn execute(&mut self, end: u64, out: &mut Out<u64>) -> Result<(), &'static str> {
        (1..=end).for_each(|number| out.emit(number));
        if end == 13 { Err("that is unlucky") } else { Ok(()) }
    }
}

/// Has the function answer with the sum of the numbers up to its request.
pub fn triangles(function: &Sum) -> Topology {
    topology! {
        spout requests = function.requests();
        bolt up_to(executors = 2) = UpTo;
        bolt replies(executors = 3) = function.replies();
        requests => up_to by shuffle;
        up_to => replies by fields(self);
    }
}

/// Has each request wait in `keep`.
pub fn kept(function: &Sum, keep: &Keep) -> Running {
    let topology = topology! {
        spout requests = function.requests();
        bolt keep = keep.clone();
        requests => keep by shuffle;
    };
    submit(Config::default().message_timeout(FOREVER), topology)
}
