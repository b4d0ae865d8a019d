//! Events a second, with a checkpoint each second.

use anyhow::Result;

use super::{Bench, WARM_FLINK, figures, median};
use crate::nexmark;
use crate::plan::Job;
use crate::process::{Engine, Process};
use crate::referee::Sample;
use crate::report::{Row, Table, Target, Unit};
use crate::workload::{self, Workload};

const ON_TIMELY: [&str; 4] = ["q3", "q5", "q7", "q8"];

pub fn keyed_jobs(bench: &mut Bench) -> Result<Vec<Table>> {
    let mean_target = Target::must(10.0).aim(20.0);
    let mut table = Table { mean_target, ..Table::new("Keyed jobs", "Flink", Unit::Rate) };
    let all = workload::five_jobs().into_iter().chain([workload::panes()]);
    for workload in bench.select(table.title, all) {
        let (row, _) = compare(bench, &workload)?;
        table.rows.push(match workload.plan.job {
            Job::Panes => row,
            _ => Row { target: Target::must(5.0), is_in_mean: true, ..row },
        });
    }
    Ok(vec![table])
}

pub fn queries(bench: &mut Bench) -> Result<Vec<Table>> {
    let mean_target = Target::must(5.0).aim(10.0);
    let mut flink = Table { mean_target, ..Table::new("Nexmark", "Flink", Unit::Rate) };
    let mut timely = Table::new("Nexmark", "timely", Unit::Rate);
    let kinds = [(workload::stateless_queries(), false), (workload::stateful_queries(), true)];
    for (workloads, is_in_mean) in kinds {
        for workload in bench.select(flink.title, workloads) {
            let whole_check = workload.plan.for_checking_every_row();
            bench.referee.run(&mut Process::start(Engine::Ours)?, &whole_check)?;
            nexmark::preload(workload.plan.events)?;
            let (row, on_timely) = compare(bench, &workload)?;
            flink.rows.push(Row { target: Target::must(1.5), is_in_mean, ..row });
            timely.rows.extend(on_timely);
        }
    }
    Ok(vec![flink, timely])
}

/// A row for Flink, and one for timely if it has the job, from the same rounds.
fn compare(bench: &mut Bench, workload: &Workload) -> Result<(Row, Option<Row>)> {
    let (mut turns, mut flink) = (vec![(Engine::Ours, workload.our_plan())], None);
    if ON_TIMELY.contains(&workload.name.as_str()) {
        turns.push((Engine::Timely, workload.plan.clone()));
    }
    if !bench.flags.no_flink {
        let (process, plan) = bench.tuned_flink(workload)?;
        turns.push((WARM_FLINK, plan));
        flink = Some(process);
    }
    let samples = bench.rounds(flink.as_mut(), &mut turns)?;
    let of = |engine| samples.iter().find(|samples| samples[0].engine == engine);
    let against = |engine, note| Row {
        name: workload.name.clone(),
        ours: figures(of(Engine::Ours), Sample::rate),
        peer: figures(of(engine), Sample::rate),
        note,
        ..Row::default()
    };
    let on_timely = of(Engine::Timely).map(|_| Row {
        target: Target::must(1.0).aim(2.0),
        ..against(Engine::Timely, "2 workers, and saved nothing".to_owned())
    });
    Ok((against(WARM_FLINK, of(WARM_FLINK).map_or_else(String::new, |it| describe(it))), on_timely))
}

fn describe(flink: &[Sample]) -> String {
    let checkpoints = median(flink, |it| it.checkpoints.unwrap_or(0).into());
    let (parallelism, seconds) = (flink[0].plan.parallelism, median(flink, |it| it.seconds));
    format!("parallelism {parallelism}, {checkpoints} checkpoints in {seconds:.1} s")
}
