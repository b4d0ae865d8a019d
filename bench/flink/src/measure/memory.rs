//! Peak resident memory, with Flink on its smallest workable heap.

use std::time::Instant;

use anyhow::{Result, bail};

use super::{Bench, COLD_FLINK, figures};
use crate::plan::Plan;
use crate::process::{Engine, Heap, Process, Silence};
use crate::report::{Row, Table, Target, Unit};
use crate::tuning::Setting::SmallestHeapMb;
use crate::workload::{self, Workload};

const HEAPS_MB: [u64; 16] =
    [24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1280, 1536, 2048, 3072];
/// A heap is workable if the job takes at most this many times as long as on an ample one.
const SLOWDOWN: u32 = 2;

pub fn peaks(bench: &mut Bench) -> Result<Vec<Table>> {
    let mut table = Table::new("Peak memory", "Flink", Unit::Megabytes);
    for workload in bench.select(table.title, workload::five_jobs()) {
        let (mut turns, mut note) = (vec![(Engine::Ours, workload.our_plan())], String::new());
        if !bench.flags.no_flink {
            let plan = bench.flink_plan(&workload)?;
            if bench.flags.sweep {
                sweep(bench, &workload, &plan)?;
            }
            let heap = bench.tuning.get(&workload.name, SmallestHeapMb)?;
            turns.push((Engine::Flink(Heap::Megabytes(heap)), plan));
            note = format!("a heap of {heap} MiB");
        }
        let samples = bench.rounds(None, &mut turns)?;
        let [ours, peer] =
            [0, 1].map(|turn| figures(samples.get(turn), |it| it.peak_bytes as f64 / 1e6));
        let target = Target::must(5.0).aim(10.0);
        table.rows.push(Row { name: workload.name, ours, peer, target, note, is_in_mean: false });
    }
    Ok(vec![table])
}

fn sweep(bench: &mut Bench, workload: &Workload, plan: &Plan) -> Result<()> {
    let began = Instant::now();
    bench.referee.run(&mut Process::start(COLD_FLINK)?, plan)?;
    let patience = began.elapsed() * SLOWDOWN;
    let recorded = bench.tuning.get(&workload.name, SmallestHeapMb).unwrap_or(128);
    let heap = smallest(recorded, |heap| {
        let mut flink = Process::start(Engine::Flink(Heap::Megabytes(heap)))?;
        flink.patience = patience;
        let works = match bench.referee.run(&mut flink, plan) {
            Err(error) if error.is::<Silence>() => false,
            sample => sample?.has_kept_saving(),
        };
        eprintln!(
            "{}: {heap} MiB is {}",
            workload.name,
            if works { "enough" } else { "too little" }
        );
        Ok(works)
    })?;
    bench.tuning.record(&workload.name, SmallestHeapMb, heap)
}

/// Walks from a guess, since each try is a whole run and the last search's result is near.
fn smallest(guess: u64, mut works: impl FnMut(u64) -> Result<bool>) -> Result<u64> {
    let (below, above) = HEAPS_MB.split_at(HEAPS_MB.partition_point(|&heap| heap < guess));
    for (tries, &heap) in above.iter().enumerate() {
        if works(heap)? {
            let mut least = heap;
            for &heap in below.iter().rev().filter(|_| tries == 0) {
                if !works(heap)? {
                    break;
                }
                least = heap;
            }
            return Ok(least);
        }
    }
    bail!("Flink worked on no heap from {guess} MiB up")
}

#[test]
fn the_search_finds_the_smallest_heap_from_any_guess() {
    for (guess, need) in HEAPS_MB.into_iter().flat_map(|guess| HEAPS_MB.map(|need| (guess, need))) {
        assert_eq!(smallest(guess, |heap| Ok(heap >= need)).unwrap(), need);
    }
    assert!(smallest(128, |_| Ok(false)).is_err());
}
