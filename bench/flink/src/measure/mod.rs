//! The four kinds of measurement. Each searches for Flink's settings first, if asked to.

pub mod latency;
pub mod memory;
pub mod restart;
pub mod speed;

use anyhow::{Result, ensure};
use storm_bench_summary::{Summary, interleave};

use crate::flags::Flags;
use crate::plan::Plan;
use crate::process::{Engine, Heap, Process};
use crate::referee::{Referee, Sample};
use crate::tuning::{Setting, Tuning};
use crate::workload::Workload;

/// On two cores the JIT compiler competes with the tasks; rates level off within this time.
const WARM_UP_SECONDS: f64 = 5.0;
const WARM_FLINK: Engine = Engine::Flink(Heap::AmpleAndTouched);
const COLD_FLINK: Engine = Engine::Flink(Heap::Ample);

pub struct Bench {
    pub flags: Flags,
    pub tuning: Tuning,
    pub referee: Referee,
}

impl Bench {
    /// The workloads that the flags ask for, at the size that they ask for.
    fn select(&self, title: &str, all: impl IntoIterator<Item = Workload>) -> Vec<Workload> {
        let wanted = all.into_iter().filter(|it| self.flags.wants(title, &it.name));
        wanted.map(|it| it.shrunk(self.flags.shrink)).collect()
    }

    fn flink_plan(&self, workload: &Workload) -> Result<Plan> {
        let parallelism = self.tuning.get(&workload.name, Setting::Parallelism)? as usize;
        Ok(Plan { parallelism, ..workload.plan.clone() })
    }

    /// A frozen JVM that has run each of the plans, on a part of its input.
    fn warm_flink(&mut self, plans: &[Plan]) -> Result<Process> {
        let mut flink = Process::start(WARM_FLINK)?;
        let mut seconds = self.referee.run(&mut flink, &plans[0].for_checking_every_row())?.seconds;
        for (turn, plan) in plans.iter().cycle().enumerate() {
            if turn >= plans.len() && seconds >= WARM_UP_SECONDS / self.flags.shrink as f64 {
                break;
            }
            seconds += self.referee.run(&mut flink, &plan.for_warm_up())?.seconds;
        }
        flink.set_frozen(true)?;
        Ok(flink)
    }

    /// Each round runs each plan: in the warm JVM if it is Flink's, and otherwise in a new process.
    fn rounds(
        &mut self,
        mut flink: Option<&mut Process>,
        turns: &mut [(Engine, Plan)],
    ) -> Result<Vec<Vec<Sample>>> {
        interleave(self.flags.rounds, turns, |(engine, plan)| {
            let Some(flink) = flink.as_mut().filter(|_| *engine == WARM_FLINK) else {
                return self.referee.run(&mut Process::start(*engine)?, plan);
            };
            flink.set_frozen(false)?;
            let sample = self.referee.run(flink, plan)?;
            flink.set_frozen(true)?;
            ensure!(sample.has_kept_saving(), "Flink's checkpoints did not complete in {plan:?}");
            Ok(sample)
        })
    }

    /// Of Flink's plans, the one whose median cost is least.
    fn best_of(
        &mut self,
        flink: &mut Process,
        plans: &[Plan],
        cost: impl Fn(&Sample) -> f64,
    ) -> Result<Plan> {
        let mut turns = Vec::from_iter(plans.iter().map(|plan| (WARM_FLINK, plan.clone())));
        let samples = self.rounds(Some(flink), &mut turns)?;
        let costs = samples.iter().map(|samples| median(samples, &cost));
        let best = costs.zip(plans).min_by(|(a, _), (b, _)| a.total_cmp(b));
        Ok(best.expect("there is a plan").1.clone())
    }

    /// A warm JVM, and the workload's plan at the better parallelism.
    fn tuned_flink(&mut self, workload: &Workload) -> Result<(Process, Plan)> {
        if !self.flags.sweep {
            let plan = self.flink_plan(workload)?;
            return Ok((self.warm_flink(std::slice::from_ref(&plan))?, plan));
        }
        let plans = [2, 1].map(|parallelism| Plan { parallelism, ..workload.plan.clone() });
        let mut flink = self.warm_flink(&plans)?;
        let best = self.best_of(&mut flink, &plans, |sample| sample.seconds)?;
        self.tuning.record(&workload.name, Setting::Parallelism, best.parallelism as u64)?;
        Ok((flink, best))
    }
}

fn figures(samples: Option<&Vec<Sample>>, figure: impl Fn(&Sample) -> f64) -> Vec<f64> {
    samples.into_iter().flatten().map(figure).collect()
}

fn median(samples: &[Sample], figure: impl Fn(&Sample) -> f64) -> f64 {
    Summary::of(samples.iter().map(figure).collect()).expect("there is a round").median
}
