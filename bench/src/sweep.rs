//! Finds each peer's best settings by turning one knob at a time, and records them.

use anyhow::Result;

use crate::case::Case;
use crate::contender::{Arena, Contender, interleave};
use crate::job::Job;
use crate::statistics::Metric;
use crate::tuning::{Knob, Winners, knobs};

pub fn run(cases: &[Case], rounds: u32) -> Result<()> {
    let arena = Arena::new()?;
    let mut winners = Winners::load()?;
    for &case in cases.iter().filter(|&&case| !knobs(case).is_empty()) {
        let mut best = arena.enter(Job::new(case, winners.tuning(case)))?;
        for knob in knobs(case).iter().filter(|knob| knob.candidates.len() > 1) {
            best = turn(&arena, best, knob, rounds)?;
        }
        winners.record(case, best.job.tuning.clone())?;
    }
    Ok(())
}

/// Races the best settings so far against the knob's other values.
fn turn<'arena>(
    arena: &'arena Arena,
    best: Contender<'arena>,
    knob: &Knob,
    rounds: u32,
) -> Result<Contender<'arena>> {
    let job = best.job.clone();
    let mut rivals = vec![best];
    for &value in knob.candidates.iter().filter(|&&value| value != job.tuning[knob.name]) {
        let mut rival = job.clone();
        rival.tuning.insert(knob.name.to_owned(), value);
        rivals.push(arena.enter(rival)?);
    }

    let (metric, unit, better) = match job.case.workload.pace() {
        Some(_) => (Metric::P50, "µs at p50", -1.0),
        None => (Metric::Rate, "M tuples/s", 1.0),
    };
    let samples = interleave(&mut rivals, rounds)?;
    let scored = rivals.into_iter().zip(samples).filter_map(|(rival, samples)| {
        let summary = metric.summarise(&samples)?;
        println!("{} {:?}: {summary} {unit}", job.case, rival.job.tuning);
        Some((better * summary.median, rival))
    });
    let (_, winner) = scored.max_by(|a, b| a.0.total_cmp(&b.0)).expect("every rival has a sample");
    Ok(winner)
}
