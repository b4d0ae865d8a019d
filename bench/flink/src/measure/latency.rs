//! From the event that closes a window to its results, at half of Flink's top rate.

use anyhow::Result;

use super::{Bench, WARM_FLINK, figures, median};
use crate::plan::Plan;
use crate::process::{Engine, Process};
use crate::referee::Sample;
use crate::report::{Row, Table, Target, Unit};
use crate::tuning::Setting::{LowLatencyBufferTimeoutMs, LowLatencyParallelism};
use crate::workload::{self, Workload};

/// With no Flink to set the pace, event time goes as fast as the clock.
const REAL_TIME: u64 = 1_000_000;
const BUFFER_TIMEOUTS_MS: [u64; 3] = [0, 1, 5];

pub fn p99(bench: &mut Bench) -> Result<Vec<Table>> {
    let mut table = Table::new("Latency, p99", "Flink", Unit::Milliseconds);
    for workload in bench.select(table.title, [workload::brief_windows()]) {
        let (mut flink, mut pace, mut turns) = (None, REAL_TIME, Vec::new());
        if !bench.flags.no_flink {
            let (mut process, plan) = bench.tuned_flink(&workload)?;
            let flat_out = bench.rounds(Some(&mut process), &mut [(WARM_FLINK, plan.clone())])?;
            pace = (median(&flat_out[0], Sample::rate) * 1e6 / 2.0) as u64;
            let on_defaults = Plan { pace: Some(pace), ..plan };
            let quickest = quickest(bench, &mut process, &workload, &on_defaults)?;
            turns.extend([(WARM_FLINK, on_defaults), (WARM_FLINK, quickest)]);
            // Pacing takes paths that the JIT has not seen.
            let mut warm_ups =
                Vec::from_iter(turns.iter().map(|(_, plan)| (WARM_FLINK, plan.for_warm_up())));
            bench.rounds(Some(&mut process), &mut warm_ups)?;
            flink = Some(process);
        }
        turns.insert(0, (Engine::Ours, Plan { pace: Some(pace), ..workload.our_plan() }));
        let samples = bench.rounds(flink.as_mut(), &mut turns)?;
        for (turn, must) in [(1, 10.0), (2, 1.0)] {
            table.rows.push(Row {
                name: format!("{}, at {:.1} million events/s", workload.name, pace as f64 / 1e6),
                ours: figures(samples.first(), milliseconds),
                peer: figures(samples.get(turn), milliseconds),
                target: Target::must(must),
                is_in_mean: false,
                note: turns.get(turn).map_or_else(String::new, |(_, plan)| describe(plan)),
            });
        }
    }
    Ok(vec![table])
}

/// Flink's plan with the settings that give the lowest latency.
fn quickest(
    bench: &mut Bench,
    flink: &mut Process,
    workload: &Workload,
    paced: &Plan,
) -> Result<Plan> {
    let with = |parallelism: u64, timeout| Plan {
        parallelism: parallelism as usize,
        buffer_timeout_ms: Some(timeout),
        ..paced.clone()
    };
    let name = &workload.name;
    if bench.flags.sweep {
        let plans = BUFFER_TIMEOUTS_MS.map(|timeout| [with(1, timeout), with(2, timeout)]);
        let best = bench.best_of(flink, plans.as_flattened(), milliseconds)?;
        let timeout = best.buffer_timeout_ms.expect("each has one");
        bench.tuning.record(name, LowLatencyParallelism, best.parallelism as u64)?;
        bench.tuning.record(name, LowLatencyBufferTimeoutMs, timeout)?;
    }
    let tuning = &bench.tuning;
    Ok(with(tuning.get(name, LowLatencyParallelism)?, tuning.get(name, LowLatencyBufferTimeoutMs)?))
}

fn milliseconds(sample: &Sample) -> f64 {
    sample.p99_nanos.expect("a paced run with the right results has timed them") as f64 / 1e6
}

fn describe(plan: &Plan) -> String {
    let settings = match plan.buffer_timeout_ms {
        Some(timeout) => format!("watermarks at once, a buffer timeout of {timeout} ms"),
        None => "its defaults".to_owned(),
    };
    format!("parallelism {}, {settings}", plan.parallelism)
}
