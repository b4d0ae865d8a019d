//! Watermarks. Numbers are those of cases that were run on Flink 2.3.

use test_support::Gather;

use super::*;

pub fn time(millis: i64) -> Timestamp {
    Timestamp::from_millis(millis)
}

#[tuple]
#[derive(PartialEq)]
pub struct Event {
    pub key: u64,
    #[time]
    pub at: Timestamp,
}

pub fn event(key: u64, millis: i64) -> Event {
    Event { key, at: time(millis) }
}

#[derive(Clone, Copy)]
pub enum Cue {
    Emit(i64),
    Promise(i64),
    Done,
}

/// Follows each cue when so many seconds have passed since its task began.
#[derive(Clone)]
pub struct Cued(Vec<(u64, Cue)>, Option<std::time::Instant>);

pub fn cued(cues: impl IntoIterator<Item = (u64, Cue)>) -> Cued {
    Cued(cues.into_iter().collect(), None)
}

#[spout]
impl Cued {
    fn next_tuple(
        &mut self,
        at: &mut Position<usize>,
        out: &mut SpoutOut<Event>,
        ctx: &Context,
    ) -> Next {
        let began = *self.1.get_or_insert(ctx.now());
        let Some(&(second, cue)) = self.0.get(**at) else { return Next::Sleep(Duration::MAX) };
        match cue {
            _ if ctx.now() < began + secs(second) => {
                return Next::Sleep(began + secs(second) - ctx.now());
            }
            Cue::Emit(millis) => out.emit(event(0, millis)),
            Cue::Promise(millis) => ctx.advance_watermark(time(millis)),
            Cue::Done => return Next::Done,
        }
        **at += 1;
        Next::Ready
    }
}

/// Counts by key in windows of ten milliseconds. Late events come out with a count of zero.
#[derive(Clone)]
pub struct Tens;

#[bolt]
impl Tens {
    fn needs_watermarks(&self) -> bool {
        true
    }

    fn execute(
        &mut self,
        Event { key, at }: Event,
        counts: &mut MapState<u64, i64, u64>,
        out: &mut Out<(u64, i64, u64)>,
        ctx: &Context,
    ) {
        let last = at.millis().div_euclid(10) * 10 + 9;
        if time(last) <= ctx.watermark() {
            return out.emit((key, at.millis(), 0));
        }
        *counts.or_default(last) += 1;
        counts.wake_at(time(last));
    }

    fn timer(
        &mut self,
        at: Timestamp,
        counts: &mut MapState<u64, i64, u64>,
        out: &mut Out<(u64, i64, u64)>,
    ) {
        out.emit((*counts.key(), at.millis() - 9, counts.remove(&at.millis()).unwrap()));
    }
}

fn pair(a: Cued, b: Cued, idle_after: Duration) -> Simulation {
    let topology = topology! {
        spout a(disorder = Duration::ZERO, idle_after = idle_after) = a;
        spout b(disorder = Duration::ZERO, idle_after = idle_after) = b;
        bolt tens(executors = 2) = Tens;
        a => tens by fields(key);
        b => tens by fields(key);
        tens => _;
    };
    let simulation = simulate(Config::default(), topology);
    simulation.advance(ms(500));
    simulation
}

/// That of `tens`, now and after each further second.
fn watermarks<const N: usize>(simulation: &Simulation) -> [i64; N] {
    std::array::from_fn(|_| {
        let tasks = simulation.metrics()["tens"].tasks.clone();
        let [first, second] = [0, 1].map(|at| tasks[at].event_time.clone().unwrap().watermark);
        assert_eq!(first, second);
        simulation.advance(secs(1));
        first.millis()
    })
}

#[test]
fn case_36_the_watermark_trails_the_greatest_time_by_the_disorder_and_one() {
    let topology = topology! {
        spout events(disorder = ms(3)) = cued([(0, Cue::Emit(13)), (1, Cue::Emit(11))]);
        bolt tens(executors = 2) = Tens;
        events => tens by fields(key);
        tens => _;
    };
    let simulation = simulate(Config::default(), topology);
    simulation.advance(ms(500));
    assert_eq!(watermarks(&simulation), [9, 9]);
}

#[test]
fn case_37_a_bolt_has_the_least_watermark_of_its_inputs_that_have_not_ended() {
    use Cue::*;
    for last in [Promise(20), Done] {
        let simulation =
            pair(cued([(0, Promise(10))]), cued([(1, Promise(5)), (2, last)]), FOREVER);
        assert_eq!(simulation.metrics().furthest_behind().unwrap().0.name, "b");
        assert_eq!(watermarks(&simulation), [i64::MIN, 5, 10]);
        assert_eq!(simulation.metrics().furthest_behind().unwrap().0.name, "a");
    }
}

/// Flink would go on to 20 without waiting for `b` to catch up.
#[test]
fn case_38_a_source_that_was_idle_holds_time_back_again() {
    use Cue::*;
    let a = (0..6).map(|second| (second, Emit(if second < 4 { 11 } else { 21 })));
    let b = [(0, Emit(6)), (3, Emit(8)), (4, Emit(8)), (5, Emit(31))];
    assert_eq!(watermarks(&pair(cued(a), cued(b), ms(1_200))), [5, 10, 10, 10, 10, 20]);
}

#[test]
fn cases_39_and_40_time_stands_still_when_every_source_is_idle_or_has_ended() {
    use Cue::*;
    for b in [vec![(0, Emit(6)), (1, Emit(6))], vec![(0, Emit(6)), (1, Emit(6)), (2, Done)]] {
        let simulation = pair(cued([(0, Emit(11))]), cued(b), ms(1_200));
        assert_eq!(watermarks(&simulation), [5, 5, 10, 10]);
        assert!(simulation.metrics()["tens"].tasks[0].event_time.as_ref().unwrap().is_idle);
        assert!(simulation.metrics().furthest_behind().is_none());
    }
}

fn counting(events: Cued, tasks: usize, counts: &Record<(u64, i64, u64)>) -> Topology {
    topology! {
        spout events(disorder = Duration::ZERO) = events;
        bolt tens(executors = tasks) = Tens;
        bolt counts = counts.clone();
        events => tens by fields(key);
        tens => counts by global;
    }
}

/// Flink would open the first window again.
#[test]
fn case_43_a_restart_keeps_the_watermark_and_a_stop_fires_nothing() {
    use Cue::*;
    for tasks in [2, 3] {
        let (store, counts) = (MemoryStore::new(), Record::new());
        let cues = [(0, Emit(1)), (0, Promise(9)), (0, Emit(10)), (0, Emit(2)), (0, Done)];
        let first = simulate(stored(&store), counting(cued(cues[..3].to_vec()), 2, &counts));
        first.advance(secs(1));
        first.kill(secs(5)).unwrap();
        assert_eq!(counts.tuples(), [(0, 0, 1)]);
        simulate(stored(&store), counting(cued(cues), tasks, &counts)).wait().unwrap();
        assert_eq!(counts.tuples(), [(0, 0, 1), (0, 2, 0), (0, 10, 1)]);
    }
}

#[test]
fn a_finished_run_whose_source_has_grown_carries_on_after_its_last_window() {
    use Cue::*;
    let (store, counts) = (MemoryStore::new(), Record::new());
    let run = |times: &[i64]| {
        let cues = times.iter().map(|&at| (0, Emit(at))).chain([(0, Done)]);
        simulate(stored(&store), counting(cued(cues), 2, &counts)).wait().unwrap();
        counts.0.take().into_iter().map(|(_, count)| count).collect::<Vec<_>>()
    };
    assert_eq!(run(&[1, 12]), [(0, 0, 1), (0, 10, 1)]);
    assert_eq!(run(&[1, 12]), []);
    assert_eq!(run(&[1, 12, 15, 25]), [(0, 15, 0), (0, 20, 1)]);
}

#[test]
fn an_open_ended_spout_leaves_its_windows_to_the_next_run_and_so_needs_a_store() {
    let (store, counts) = (MemoryStore::new(), Record::new());
    let topology = |times: &[i64], is_open| {
        let cues = times.iter().map(|&at| (0, Cue::Emit(at))).chain([(0, Cue::Done)]);
        topology! {
            spout events(disorder = Duration::ZERO, open_ended = is_open) = cued(cues);
            bolt tens = Tens;
            bolt counts = counts.clone();
            events => tens by fields(key);
            tens => counts by global;
        }
    };
    simulate(stored(&store), topology(&[1, 12], true)).wait().unwrap();
    assert_eq!(counts.tuples(), [(0, 0, 1)]);
    simulate(stored(&store), topology(&[1, 12, 15], false)).wait().unwrap();
    assert_eq!(counts.tuples(), [(0, 0, 1), (0, 10, 2)]);
    let error = error_of(Config::default(), topology(&[], true));
    assert_mentions(&error, &["`events` is `open_ended`", "Name a store"]);
}

#[test]
fn what_cannot_keep_event_time_is_refused() {
    let error = error_of(
        Config::default(),
        topology! {
            spout timed(disorder = secs(1)) = cued([]);
            spout untimed = cued([]);
            spout numbers(disorder = secs(1)) = count(1);
            spout lazy(idle_after = secs(1)) = count(1);
            bolt tens = Tens;
            timed => tens by fields(key);
            untimed => tens by fields(key);
            numbers => _;
            lazy => _;
            tens => _;
        },
    );
    assert_mentions(
        &error,
        &[
            "bolt `tens` goes by event time, but its tuples come from spout `untimed`",
            "spout `numbers` has a `disorder`, but its tuples have no event time. Mark a field of `u64`",
            "`idle_after` does not apply to `lazy`",
        ],
    );
    assert!(!error.contains("`timed`"), "{error}");

    let error = error_of(
        Config::default(),
        topology! {
            spout events = cued([]);
            bolt tens = |_| Tens;
            events => tens by fields(key);
            tens => _;
        },
    );
    assert_mentions(&error, &["`tens`", "spout `events`, which makes no watermarks"]);
}

/// The events of task `t` are `t`, `t + 2`, and so on. Each is up to 20 ms early.
#[derive(Clone)]
struct Shuffled(u64);

fn shuffled(number: u64) -> Event {
    event(number % 7, (number + number * number % 21) as i64)
}

#[spout]
impl Shuffled {
    fn next_tuple(
        &mut self,
        done: &mut Position<u64>,
        out: &mut SpoutOut<Event>,
        ctx: &Context,
    ) -> Next {
        let number = **done * 2 + ctx.task_index() as u64;
        if number >= self.0 {
            return Next::Done;
        }
        out.emit(shuffled(number));
        **done += 1;
        if done.is_multiple_of(40) {
            Next::Sleep(ms(30 + 20 * ctx.task_index() as u64))
        } else {
            Next::Ready
        }
    }
}

#[derive(Clone)]
struct Dawdle;

#[bolt]
impl Dawdle {
    async fn execute(&self, event: Event, out: &mut Out<Event>) {
        tokio::time::sleep(ms(event.at.millis() as u64 * 7 % 23)).await;
        out.emit(event);
    }
}

/// Passes its input on, five at a time.
#[derive(Default)]
struct Hoard(Vec<Tracked<Event>>);

#[bolt]
impl Hoard {
    fn execute(&mut self, event: Tracked<Event>, out: &mut Out<Event>) {
        self.0.push(event);
        if self.0.len() == 5 {
            self.flush(out);
        }
    }

    fn barrier(&mut self, out: &mut Out<Event>) {
        self.flush(out);
    }

    fn flush(&mut self, out: &mut Out<Event>) {
        for event in self.0.drain(..) {
            out.emit_anchored(&event, (*event).clone());
            event.ack();
        }
    }
}

#[test]
fn nothing_within_the_disorder_is_late_through_async_calls_held_tuples_retries_and_crashes() {
    const EVENTS: u64 = 900;
    let mut expected = BTreeMap::new();
    for Event { key, at } in (0..EVENTS).map(shuffled) {
        *expected.entry((key, at.millis() / 10 * 10)).or_default() += 1;
    }
    let expected: Vec<_> = expected.into_iter().map(|((key, start), n)| (key, start, n)).collect();
    for seed in 0..24 {
        let counts = Gather::new();
        let topology = |crashes: usize| {
            let tasks = 1 + (crashes + seed as usize) % 3;
            topology! {
                spout events(executors = 2, disorder = ms(20)) = Shuffled(EVENTS);
                bolt dawdle(executors = tasks, concurrency = 16, ordered = seed % 2 == 0) = Dawdle;
                bolt hoard(tasks = 3) = |_| Hoard::default();
                bolt tens(executors = 4 - tasks) = Tens;
                bolt counts = counts.clone();
                events => dawdle by shuffle;
                dawdle => hoard by shuffle;
                hoard => tens by fields(key);
                tens => counts by global;
            }
        };
        let simulator =
            Simulator::new(seed).fail("dawdle", 0.01).fail("hoard", 0.01).fail("tens", 0.01);
        let checkpoints = Checkpoints::store(MemoryStore::new()).every(ms(150));
        let config = Config::default().workers(1 + seed as usize % 3).checkpoints(checkpoints);
        simulator.run_through_crashes(config, topology).unwrap();
        assert_eq!(counts.result.sorted(), expected, "seed {seed}");
    }
}

#[test]
fn many_types_can_be_a_tuples_time() {
    #[tuple]
    enum Any<T> {
        Own(#[time] T),
        System {
            #[time]
            at: std::time::SystemTime,
        },
    }
    assert_eq!(Any::Own(event(1, -5)).event_time(), time(-5));
    let at = std::time::UNIX_EPOCH - Duration::from_micros(1_500);
    assert_eq!(Any::<Event>::System { at }.event_time(), time(-2));
    assert_eq!([Any::<Event>::HAS_TIME, Any::<u64>::HAS_TIME], [true, false]);
}
