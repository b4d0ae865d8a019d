//! A reader's watermark is the least of its partitions'.

use proptest::collection::vec;
use proptest::prelude::*;
use storm_core::TopologyBuilder;
use storm_core::topology::Options;
use storm_grouping::Global;
use storm_local::testkit::{MemoryStore, Simulation, Simulator};
use storm_local::{Checkpoints, Reliable};
use test_support::{Gather, seeded};

use super::timed_log::TimedLog;
use crate::support::*;

const START: i64 = i64::MIN;

/// Emits each time, and how far it is ahead of the watermark, which is zero for a late one.
#[derive(Clone)]
struct Lead;

#[bolt]
impl Lead {
    fn execute(&mut self, at: Timestamp, out: &mut Out<(i64, u64)>, ctx: &Context) {
        out.emit((at.millis(), at.since(ctx.watermark()).as_millis() as u64));
    }
}

#[derive(Default)]
struct Job {
    log: TimedLog,
    store: MemoryStore,
    leads: Gather<(i64, u64)>,
    disorder: Duration,
    idle_after: Option<Duration>,
    max_drift: Option<Duration>,
}

impl Job {
    fn of(times: impl IntoIterator<Item: IntoIterator<Item = i64>>) -> Self {
        Self { log: TimedLog::of(times), ..Self::default() }
    }

    fn idle_after(self, time: Duration) -> Self {
        Self { idle_after: Some(time), ..self }
    }

    fn topology(&self, tasks: usize) -> Topology {
        let mut options = Options::default().executors(tasks).disorder(self.disorder);
        (options.idle_after, options.max_drift) = (self.idle_after, self.max_drift);
        let mut builder = TopologyBuilder::new();
        let source = builder.spout("source", options, self.log.spout());
        let lead = builder.bolt("lead", Options::default().queue_capacity(8), Lead);
        let leads = builder.bolt("leads", Options::default(), self.leads.clone());
        builder.connect(source.output().to(&lead), Global);
        builder.connect(lead.output().to(&leads), Global);
        builder.build()
    }

    fn config(&self) -> Config {
        Config::default().checkpoints(Checkpoints::store(self.store.clone()).every(ms(5)))
    }

    fn start(&self, tasks: usize) -> Simulation {
        Simulator::new(1).start(self.config(), self.topology(tasks)).unwrap()
    }

    /// Each tuple takes so long.
    fn start_slowly(&self, time: Duration) -> Simulation {
        let simulator = Simulator::new(1).delay("lead", 1.0, time);
        simulator
            .start(
                Config::default().checkpoints(Checkpoints::store(self.store.clone())),
                self.topology(1),
            )
            .unwrap()
    }

    fn append(&self, partition: usize, time: i64) {
        self.log.content().times[partition].push(time);
    }

    #[track_caller]
    fn assert_all_came_on_time(&self) {
        let (mut all, leads) = (self.log.content().times.concat(), self.leads.result.sorted());
        all.sort();
        assert_eq!(Vec::from_iter(leads.iter().map(|it| it.0)), all);
        assert_eq!(leads.iter().find(|it| it.1 == 0), None, "it was late");
    }
}

/// After so long: the watermark of `lead`, and the partition that holds it back.
fn after(time: Duration, simulation: &Simulation) -> (i64, String) {
    simulation.advance(time);
    let metrics = simulation.metrics();
    let behind = metrics.furthest_behind().and_then(|(_, task)| task.event_time.clone()?.partition);
    let watermark = metrics["lead"].tasks[0].event_time.as_ref().unwrap().watermark;
    (watermark.millis(), behind.map(|it| it.to_string()).unwrap_or_default())
}

fn soon(simulation: &Simulation) -> (i64, String) {
    after(ms(300), simulation)
}

#[test]
fn case_41_the_watermark_is_the_least_of_the_partitions_however_reads_interleave() {
    for (batch, tasks) in [(1, 1), (2, 1), (1, 2), (2, 5)] {
        let job = Job::of([[1, 100], [2, 3]]);
        job.log.content().batch = [(0, batch), (1, 1)].into();
        assert_eq!(soon(&job.start(tasks)), (2, "p1".into()));
    }
}

#[test]
fn case_41_an_empty_partition_holds_time_back_until_it_is_idle() {
    let times = || [vec![1, 100], vec![]];
    assert_eq!(after(secs(5), &Job::of(times()).start(1)), (START, "p1".into()));

    let job = Job::of(times()).idle_after(secs(1));
    let simulation = job.start(1);
    assert_eq!(after(ms(800), &simulation), (START, "p1".into()));
    job.append(0, 200);
    assert_eq!(after(ms(400), &simulation), (199, "p0".into()));

    job.append(1, 250);
    job.append(0, 300);
    assert_eq!(soon(&simulation), (249, "p1".into()));
    assert_eq!(after(secs(1), &simulation).0, 299, "all are idle");
}

#[test]
fn an_empty_partition_that_stops_time_is_named_in_one_warning() {
    // With no global subscriber, another test's thread could mark a call site as never wanted.
    _ = tracing::subscriber::set_global_default(tracing_subscriber::registry());
    let file = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_writer(file.reopen().unwrap());
    tracing::subscriber::with_default(subscriber.finish(), || {
        for job in [Job::of([0..1, 0..0]), Job::of([0..0, 0..1]).idle_after(secs(1))] {
            Simulator::new(1).start(Config::default(), job.topology(1)).unwrap().advance(secs(25));
        }
    });
    let log = std::fs::read_to_string(file.path()).unwrap();
    let count = |text| log.matches(text).count();
    assert_eq!((count("no records yet"), count("`p1` has no records yet")), (1, 1));
}

#[test]
fn a_partition_that_ends_or_is_revoked_stops_holding_time_and_a_new_one_begins_to() {
    let job = Job::of([[10], [20], [30]]);
    let simulation = job.start(1);
    assert_eq!(soon(&simulation), (9, "p0".into()));
    job.log.content().closed.insert(0);
    assert_eq!(soon(&simulation), (19, "p1".into()));
    job.log.content().revoked.insert(1);
    assert_eq!(soon(&simulation), (29, "p2".into()));
    job.log.content().times.push(Vec::new());
    job.append(2, 40);
    assert_eq!(soon(&simulation), (29, "p3".into()));
}

#[test]
fn a_partition_that_is_not_begun_holds_time_only_at_its_bound() {
    let job = Job { disorder: ms(5), ..Job::of([[100], [50]]) };
    job.log.content().stuck.insert(1);
    job.log.content().peeks = true;
    assert_eq!(soon(&job.start(1)), (44, "p1".into()));
}

#[test]
fn a_reader_that_says_nothing_has_a_watermark_for_each_partition_that_gave_records() {
    let job = Job::of([vec![1], vec![2, 3], vec![]]).idle_after(secs(1));
    job.log.content().is_silent = true;
    let simulation = job.start(1);
    assert_eq!(after(ms(800), &simulation), (0, "p0".into()));
    job.append(0, 100);
    assert_eq!(after(ms(100), &simulation), (2, "p1".into()));
    assert_eq!(soon(&simulation), (99, "p0".into()));
}

#[test]
fn a_task_that_does_not_know_its_partitions_holds_time_back() {
    let job = Job::of([vec![7], vec![]]).idle_after(secs(1));
    job.log.content().is_silent = true;
    let simulation = job.start(2);
    assert_eq!(soon(&simulation).0, START);
    assert_eq!(after(secs(1), &simulation).0, 6);
}

#[test]
fn records_that_wait_at_the_source_an_outage_and_a_deactivation_are_not_idleness() {
    let job = Job::of([[100], [50]]).idle_after(secs(1));
    job.log.content().stuck.insert(1);
    assert_eq!(after(secs(5), &job.start(1)), (START, "p1".into()));

    for is_outage in [true, false] {
        let job = Job::of([[100], [50]]).idle_after(secs(2));
        let simulation = job.start(1);
        assert_eq!(soon(&simulation).0, 49);
        job.log.content().is_away = is_outage;
        if !is_outage {
            simulation.deactivate().unwrap();
        }
        assert_eq!(after(secs(5), &simulation).0, 49);
        job.log.content().is_away = false;
        simulation.activate().unwrap();
        assert_eq!(after(ms(1_200), &simulation).0, 49);
        assert_eq!(after(secs(2), &simulation).0, 99);
    }
}

#[test]
fn backpressure_and_a_pause_are_not_idleness() {
    for is_silent in [false, true] {
        let job = Job { max_drift: Some(ms(5)), ..Job::of([0..300, 0..300]).idle_after(ms(50)) };
        job.log.content().batch = [(0, 1), (1, 40)].into();
        job.log.content().is_silent = is_silent;
        job.log.close();
        job.start_slowly(ms(20)).wait().unwrap();
        job.assert_all_came_on_time();
    }
}

#[test]
fn the_time_of_a_quiet_partition_follows_it_through_restarts_and_rescales() {
    let job = Job::of([[10], [500], [600]]);
    for (tasks, time) in [(1, 20), (3, 30), (2, 40), (1, 550)] {
        job.append(0, time);
        let simulation = job.start(tasks);
        assert_eq!(soon(&simulation).0, time.min(500) - 1);
        simulation.kill(secs(1)).unwrap();
    }
}

#[test]
fn a_partition_far_ahead_waits_for_one_that_is_catching_up() {
    let far_ahead = |max_drift| {
        let job = Job { max_drift, ..Job::of([0..3_000, 2_000..3_000]) };
        job.log.close();
        job.start_slowly(ms(1)).wait().unwrap();
        job.assert_all_came_on_time();
        job.leads.result.sorted().iter().filter(|it| it.1 > 1_500).count()
    };
    let (limited, free) = (far_ahead(Some(ms(30))), far_ahead(None));
    assert!(limited < 300 && free >= 1_000, "{limited} and {free}");
}

#[test]
fn a_partition_that_is_quiet_or_stuck_pauses_no_other() {
    for is_stuck in [false, true] {
        let job = Job { max_drift: Some(ms(30)), ..Job::of([0..2, 1_000..2_000]) };
        job.log.content().stuck.extend(is_stuck.then_some(0));
        let simulation = job.start(1);
        simulation.advance(secs(1));
        assert_eq!(
            simulation.metrics()["source"].total.emitted,
            if is_stuck { 1_000 } else { 1_002 }
        );
    }
}

#[test]
fn the_end_of_a_partition_does_not_overtake_its_records_in_the_read_ahead() {
    let job = Job::of([0..5_000, 100_000..100_010, 50_000..55_000]);
    job.log.close();
    LocalCluster::new().submit("ends", job.config(), job.topology(1)).unwrap().wait().unwrap();
    job.assert_all_came_on_time();
}

/// Sends each time to a `Reliable` spout of three tasks, and gives the watermark after it.
fn reliable_watermarks<const N: usize>(times: [i64; N]) -> [i64; N] {
    let (sender, receiver) = std::sync::mpsc::channel();
    let topology = topology! {
        spout source(executors = 3, disorder = ms(2)) = Reliable::channel(receiver);
        bolt lead = Lead;
        source => lead by global;
        lead => _;
    };
    let simulation = Simulator::new(1).start(Config::default(), topology).unwrap();
    times.map(|time| {
        sender.send(Timestamp::from_millis(time)).unwrap();
        soon(&simulation).0
    })
}

/// It tracks trees, so this is also the other loop.
#[test]
fn a_task_of_a_reliable_spout_that_gets_no_items_holds_nothing_back() {
    assert_eq!(reliable_watermarks([10, 20]), [7, 17]);
}

const IN_MICROSECONDS: i64 = 1_735_689_600_000_000;

#[test]
fn a_record_from_the_far_future_does_not_move_its_partition_even_just_after_a_restart() {
    let job = Job::of([vec![1, IN_MICROSECONDS, 5], vec![100]]);
    let simulation = job.start(1);
    assert_eq!(soon(&simulation), (4, "p0".into()));
    simulation.crash();
    job.append(0, IN_MICROSECONDS + 1);
    job.append(0, 9);
    assert_eq!(soon(&job.start(2)), (8, "p0".into()));
}

#[test]
fn nor_does_it_move_any_task_of_a_reliable_spout() {
    assert_eq!(reliable_watermarks([10, IN_MICROSECONDS, IN_MICROSECONDS, 20]), [7, 7, 7, 17]);
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn nothing_within_the_disorder_of_its_partition_is_late(
        partitions in vec((vec((0..40_i64, 0..=10_i64), 0..40), 1..20_usize), 1..6),
        tasks in vec(1..5_usize, 1..4),
        max_drift in proptest::option::of(0..50_u64),
        peeks: bool,
        seed: u64,
    ) {
        let times = partitions.iter().map(|(steps, _)| {
            steps.iter().scan(0, |front, (step, delay)| {
                *front += step;
                Some(*front - delay)
            })
        });
        let job = Job { disorder: ms(10), max_drift: max_drift.map(ms), ..Job::of(times) };
        job.log.content().batch = partitions.iter().map(|it| it.1).enumerate().collect();
        job.log.content().peeks = peeks;
        job.log.close();
        let simulator = Simulator::new(seed).delay("lead", 0.5, ms(1));
        let topology = |crashes| job.topology(tasks[crashes % tasks.len()]);
        simulator.run_through_crashes(job.config(), topology).unwrap();
        job.assert_all_came_on_time();
    }
}
