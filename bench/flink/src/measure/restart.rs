//! From the start of a process to its first result, after a `kill -9` of the one before.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use storm_bench_summary::interleave;
use tempfile::TempDir;

use super::{Bench, COLD_FLINK};
use crate::plan::{Life, Plan, Reply};
use crate::process::{Engine, Process};
use crate::report::{Row, Table, Target, Unit};
use crate::workload;

/// The events that the restarted run finds waiting.
const BACKLOG: u64 = 1_000;

pub fn times(bench: &mut Bench) -> Result<Vec<Table>> {
    let mut table = Table::new("Restart", "Flink", Unit::Milliseconds);
    for mut workload in bench.select(table.title, workload::running_sums()) {
        workload.plan.events = workload.plan.events.min(workload.plan.keys * 20);
        let mut crashes = vec![Crash::new(Engine::Ours, &workload.plan)?];
        if !bench.flags.no_flink {
            crashes.push(Crash::new(COLD_FLINK, &bench.flink_plan(&workload)?)?);
        }
        let note = crashes.get(1).map(|it| format!("parallelism {}", it.plan.parallelism));
        let mut times = interleave(bench.flags.rounds, &mut crashes, |crash| crash.restart(bench))?;
        table.rows.push(Row {
            name: workload.name,
            ours: times.remove(0),
            peer: times.pop().unwrap_or_default(),
            target: Target::must(10.0).aim(50.0),
            is_in_mean: false,
            note: note.unwrap_or_default(),
        });
    }
    Ok(vec![table])
}

/// What a killed process left behind.
struct Crash {
    engine: Engine,
    plan: Plan,
    folder: TempDir,
}

impl Crash {
    fn new(engine: Engine, plan: &Plan) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let plan = Plan { folder: folder.path().into(), life: Life::UntilKilled, ..plan.clone() };
        let mut process = Process::start(engine)?;
        process.send(&plan)?;
        ensure!(process.receive()? == Reply::Saved, "{engine:?} did not wait to be killed");
        Ok(Self { engine, plan, folder })
    }

    /// Returns milliseconds. It works on a copy, so that every round finds the same files.
    fn restart(&self, bench: &mut Bench) -> Result<f64> {
        let copy = tempfile::tempdir()?;
        let mut cp = Command::new("cp");
        cp.arg("-a").arg(self.folder.path().join(".")).arg(copy.path());
        ensure!(cp.status()?.success(), "cannot copy the checkpoint");
        // Or the restart's first sync would wait for the copy's writes.
        rustix::fs::syncfs(std::fs::File::open(copy.path())?)?;
        let plan = Plan {
            folder: copy.path().into(),
            life: Life::Restarted,
            events: self.plan.events + BACKLOG,
            ..self.plan.clone()
        };

        let began = Instant::now();
        let mut process = Process::start(self.engine)?;
        process.send(&plan)?;
        ensure!(process.receive()? == Reply::FirstResult, "{:?} gave no result", self.engine);
        let time = began.elapsed();
        bench.referee.await_end(&mut process, plan)?;
        Ok(time.as_secs_f64() * 1e3)
    }
}
