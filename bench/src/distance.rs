//! How far apart the cores are. A virtual machine's host moves them, and some rates move threefold.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;
use std::time::{Duration, Instant};

const LOOKS: usize = 5;
const LOOK: Duration = Duration::from_millis(2);
/// With fewer in a look, the threads were taking turns on one core.
const FEWEST_PASSES: u64 = 1_000;

/// The nanoseconds that a cache line takes to pass between two cores, if two were free.
pub fn between_cores() -> Option<f64> {
    let (passes, is_over) = (AtomicU64::new(0), AtomicBool::new(false));
    let play = |side| {
        while !is_over.load(Relaxed) {
            let so_far = passes.load(Relaxed);
            if so_far % 2 == side {
                passes.store(so_far + 1, Relaxed);
            }
        }
    };
    let look = |_| {
        let (began, before) = (Instant::now(), passes.load(Relaxed));
        thread::sleep(LOOK);
        let passed = passes.load(Relaxed) - before;
        (passed >= FEWEST_PASSES).then(|| began.elapsed().as_nanos() as f64 / passed as f64)
    };
    thread::scope(|scope| {
        scope.spawn(|| play(0));
        scope.spawn(|| play(1));
        // The best look is one in which each thread had a core to itself.
        let best = (0..LOOKS).filter_map(look).min_by(f64::total_cmp);
        is_over.store(true, Relaxed);
        best
    })
}
