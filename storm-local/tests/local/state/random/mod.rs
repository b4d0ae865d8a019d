//! Random stateful graphs, through all that can befall them, against a sequential model.

mod components;
mod model;
mod plan;
mod probe;
mod sources;

use std::collections::BTreeMap;

use fastrand::Rng;
use plan::Plan;
use probe::{Probe, Stage};
use storm_local::Checkpoints;
use storm_local::testkit::MemoryStore;

use crate::random_graphs::{Blame, seeds};
use crate::sink::database::Database;
use crate::support::*;

/// Those that a crash is aimed at.
const STAGES: [Stage; 10] = {
    use Stage::*;
    [
        Claiming, Loading, Preparing, Running, Aligning, Uploading, Committing, Committed,
        Publishing, Finishing,
    ]
};

/// How often each thing has happened, over all seeds.
#[derive(Default, Debug)]
struct Coverage {
    crashes: BTreeMap<Stage, u64>,
    events: BTreeMap<&'static str, u64>,
}

impl Coverage {
    fn note(&mut self, event: &'static str, has_happened: bool) {
        *self.events.entry(event).or_default() += u64::from(has_happened);
    }
}

/// What outlasts a run.
struct World<'a> {
    plan: &'a Plan,
    dice: Rng,
    store: MemoryStore,
    rows: Database,
    letters: Database<u64>,
}

impl<'a> World<'a> {
    fn new(plan: &'a Plan, mut dice: Rng) -> Self {
        let (rows, letters) = (Database::new(dice.u64(..)), Database::new(dice.u64(..)));
        rows.lock().refuses = |row, _| model::is_refused(row).then(|| Fault::permanent("refused"));
        rows.lock().unreliability = dice.choice([0.0, 0.0, 0.2]).unwrap();
        Self { plan, dice, store: MemoryStore::new(), rows, letters }
    }

    /// What one process is started with.
    fn next_run(&mut self) -> (Config, Topology, Probe) {
        let (dice, store) = (&mut self.dice, self.store.connect());
        store.fail_at_random(dice.u64(..), dice.choice([0.0, 0.0, 0.15]).unwrap());
        let probe = Probe::new(store, dice.fork());
        let checkpoints = Checkpoints::store(probe.clone()).every(ms(dice.u64(5..40)));
        let config = Config::default().checkpoints(checkpoints).workers(dice.usize(1..=3));
        (config, self.plan.build(dice, &probe, (&self.rows, &self.letters)), probe)
    }

    fn written(&self) -> usize {
        let rows = self.rows.lock().rows.len();
        rows + self.letters.lock().rows.len()
    }

    #[track_caller]
    fn check(&self) {
        let (rows, letters) = model::outcome(self.plan);
        assert_same("output and state", self.rows.rows(), &rows);
        assert_same("dead letters", self.letters.rows(), &letters);
    }
}

#[track_caller]
fn assert_same(what: &str, mut found: Vec<u64>, expected: &[u64]) {
    let mut missing = 0;
    for number in expected {
        let at = found.iter().position(|it| it == number);
        missing += usize::from(at.map(|at| found.swap_remove(at)).is_none());
    }
    let (extra, all) = (found.len(), expected.len());
    assert!(missing + extra == 0, "{what}: of {all}, {missing} are missing, and {extra} are extra");
}

struct Run {
    simulation: Simulation,
    probe: Probe,
    /// Whether it had claimed the store before the run that went to the end began.
    is_superseded: bool,
}

/// One seed's runs, one after another, beside the earlier ones that were only frozen.
struct Story<'a> {
    world: World<'a>,
    simulator: Simulator,
    frozen: Vec<Run>,
    coverage: &'a mut Coverage,
}

impl Story<'_> {
    fn start(&mut self) -> Run {
        let (config, topology, probe) = self.world.next_run();
        Run {
            simulation: self.simulator.clone().start(config, topology).unwrap(),
            probe,
            is_superseded: false,
        }
    }

    /// Lets some time pass, in which anything may happen. Returns whether the run goes on.
    fn advance(&mut self, Run { simulation, probe, .. }: &Run) -> bool {
        let dice = &mut self.world.dice;
        match dice.u8(..40) {
            0 => probe.store().go_away_for(ms(dice.u64(..60))),
            1 => _ = simulation.rebalance(&dice.choice(&self.world.plan.nodes).unwrap().name(), 1),
            _ => {}
        }
        simulation.advance(ms(dice.u64(..16)));
        if let Some(old) = dice.choice(&self.frozen).filter(|_| dice.bool()) {
            old.simulation.step(dice.u64(..30));
        }
        simulation.step(0)
    }

    /// Takes the run into a stage, if it soon comes to that. Returns whether it goes on.
    fn approach(&mut self, run: &Run, stage: Stage) -> bool {
        let turns = if stage <= Stage::Preparing { 0 } else { self.world.dice.usize(..8) };
        (0..turns).for_each(|_| _ = self.advance(run));
        let (mut further, most) = (self.world.dice.choice([0, 0, 1, 2]).unwrap(), 400);
        for _ in 0..if stage == Stage::Finishing { 10 * most } else { most } {
            let written = self.world.written();
            if !run.simulation.step(1) {
                return false;
            } else if self.world.written() > written {
                run.probe.enter(Stage::Publishing);
            }
            let now = run.probe.stage();
            if now == stage && further == 0 || stage < now && stage <= Stage::Preparing {
                break;
            }
            further -= u8::from(now == stage);
        }
        true
    }

    fn have_a_mishap(&mut self) {
        let has_parts = self.world.store.files().keys().any(|name| name.ends_with("parts"));
        let stage = match self.world.dice.choice(STAGES).unwrap() {
            Stage::Preparing | Stage::Running if has_parts => Stage::Loading,
            Stage::Loading if !has_parts => Stage::Uploading,
            stage => stage,
        };
        let run = self.start();
        let goes_on = self.approach(&run, stage);
        self.simulator = run.simulation.successor();
        self.coverage.note("a rollback", run.simulation.metrics().rollbacks > 0);
        match self.world.dice.u8(..10) {
            _ if !goes_on => _ = self.judge(run.simulation.wait()),
            0 | 1 => self.frozen.push(run),
            2 => {
                let deadline = self.world.dice.choice([0, 2, 10, 10_000]).unwrap();
                let report = self.judge(run.simulation.kill(ms(deadline)));
                self.coverage
                    .note("a kill that drained", report.as_ref().is_some_and(|it| it.drained));
                self.coverage.note("a kill that did not", report.is_some_and(|it| !it.drained));
            }
            3 => {
                run.probe.store().fail_after(self.world.dice.u64(..6), Fault::new("disk full"));
                match self.end(&run) {
                    Err(RunError::Store { .. }) => self.coverage.note("a broken store", true),
                    other => _ = self.judge(other),
                }
            }
            _ => {
                *self.coverage.crashes.entry(run.probe.stage()).or_default() += 1;
                run.simulation.crash();
            }
        }
    }

    fn end(&mut self, run: &Run) -> Result<Report, RunError> {
        assert!((0..10_000).any(|_| !self.advance(run)), "it hangs, {:?}", run.probe.stage());
        run.simulation.wait()
    }

    /// A run may fail only by finding that another has taken over.
    fn judge(&mut self, outcome: Result<Report, RunError>) -> Option<Report> {
        let error = match outcome {
            Ok(report) => return Some(report),
            Err(error) => error,
        };
        let is_fenced = matches!(error, RunError::Fenced { .. });
        let is_overtaken = is_fenced || error.to_string().contains("a newer run");
        assert!(is_overtaken && !self.frozen.is_empty(), "{error}");
        self.coverage.note("a run that the store fenced", is_fenced);
        self.coverage.note("a run that a sink fenced", !is_fenced);
        None
    }

    /// One that froze before it had claimed the store may yet fence the latest.
    fn run_to_the_end(&mut self) {
        loop {
            for old in &mut self.frozen {
                old.is_superseded |= old.probe.stage() > Stage::Claiming;
            }
            let run = self.start();
            let outcome = self.end(&run);
            self.simulator = run.simulation.successor();
            if self.judge(outcome).is_some() {
                return;
            }
        }
    }

    fn wake_the_frozen(&mut self) {
        while let Some(Run { simulation, is_superseded, .. }) = self.frozen.last() {
            let checkpoints = || simulation.metrics().checkpoints.unwrap();
            let before = checkpoints();
            simulation.advance(secs(5));
            assert!(!simulation.step(0), "a run that woke does not end");
            // It may have been in the midst of a commit that had succeeded.
            assert!(!is_superseded || checkpoints() <= before + 1, "a fenced run has committed");
            self.judge(simulation.wait());
            self.frozen.pop();
        }
    }
}

#[test]
fn simulated_runs_equal_the_model() {
    let (mut coverage, seeds) = (Coverage::default(), seeds(1_000));
    for seed in seeds.clone() {
        let mut dice = Rng::with_seed(seed);
        let plan = Plan::draw(&mut dice);
        let (_blame, mut simulator) = (Blame(seed, &plan), Simulator::new(seed));
        if dice.bool() {
            simulator = simulator.delay(&plan.nodes.last().unwrap().name(), 0.2, ms(3));
        }
        let (mishaps, runs_again) = (dice.usize(1..=4), dice.u8(..4) == 0);
        let world = World::new(&plan, dice);
        let mut story = Story { world, simulator, frozen: Vec::new(), coverage: &mut coverage };
        (0..mishaps).for_each(|_| story.have_a_mishap());
        story.run_to_the_end();
        story.world.check();
        story.wake_the_frozen();
        if runs_again {
            story.run_to_the_end();
        }
        story.world.check();
        story.coverage.note("a dead letter", !story.world.letters.rows().is_empty());
    }
    println!("{coverage:#?}");
    let least = seeds.count() as u64 / 200;
    let crashes = STAGES.map(|stage| coverage.crashes.get(&stage).copied().unwrap_or(0));
    let is_covered = crashes.iter().chain(coverage.events.values()).all(|&count| count >= least);
    assert!(is_covered && (least == 0 || coverage.events.len() == 7), "too little was exercised");
}

#[test]
fn threaded_runs_equal_the_model() {
    for seed in seeds(20) {
        let mut dice = Rng::with_seed(seed);
        let plan = Plan::draw(&mut dice);
        let (_blame, mut world) = (Blame(seed, &plan), World::new(&plan, dice));
        for is_last in [false, false, true] {
            let (config, topology, probe) = world.next_run();
            // Outages would be printed, and take real time.
            probe.store().heal();
            let running = submit(config.shared_pool(world.dice.u8(..4) == 0), topology);
            if is_last {
                running.wait().unwrap();
            } else {
                // A store that stops answering is as near to a crash as threads come.
                probe.store().fail_after(world.dice.u64(..40), Fault::new("a crash"));
                let outcome = running.wait();
                assert!(matches!(outcome, Ok(_) | Err(RunError::Store { .. })), "{outcome:?}");
            }
        }
        world.check();
    }
}
