//! What checkpoints write, against a model and against what has changed.

use std::collections::VecDeque;

use fastrand::Rng;

use super::*;

/// What one key holds in each kind of state.
#[tuple]
#[derive(Default, PartialEq)]
struct Holding {
    value: Option<u64>,
    list: VecDeque<u64>,
    map: BTreeMap<u8, u64>,
}

/// Which of the changes a step makes, and to which entry of the map.
fn changes(step: u64) -> Vec<(u8, u8)> {
    let mut rng = Rng::with_seed(step);
    (0..rng.u8(1..4)).map(|_| (rng.u8(..22), rng.u8(..6))).collect()
}

fn is_poison(step: u64) -> bool {
    step % 23 == 5
}

impl Holding {
    fn apply(&mut self, step: u64) {
        for (change, entry) in changes(step) {
            match change {
                0..3 => *self.value.get_or_insert(0) += step,
                3 => self.value = Some(step),
                4 | 5 => self.value = None,
                6..11 => self.list.push_back(step),
                11..14 => _ = self.list.pop_front(),
                14 => self.list.clear(),
                15..17 => *self.map.entry(entry).or_default() += step,
                17 => _ = self.map.insert(entry, step),
                18..21 => _ = self.map.remove(&entry),
                _ => self.map.clear(),
            }
        }
    }
}

#[derive(Clone)]
struct Keys(u64);

fn key_of(step: u64, keys: u64) -> u64 {
    Rng::with_seed(!step).u64(..keys)
}

#[bolt]
impl Keys {
    fn execute(&mut self, step: u64, out: &mut Out<(u64, u64)>) {
        out.emit((key_of(step, self.0), step));
    }
}

#[derive(Clone)]
struct Holder(Log<(u64, Holding)>);

#[bolt]
impl Holder {
    fn execute(
        &mut self,
        (_, step): (u64, u64),
        value: &mut State<u64, u64>,
        list: &mut ListState<u64, u64>,
        map: &mut MapState<u64, u8, u64>,
    ) -> Result<(), Fault> {
        for (change, entry) in changes(step) {
            match change {
                0..3 => *value.or_default() += step,
                3 => value.set(step),
                4 => _ = value.take(),
                5 => value.clear(),
                6..11 => list.push(step),
                11..14 => _ = list.pop_front(),
                14 => _ = list.take(),
                15..17 => *map.or_default(entry) += step,
                17 => _ = map.insert(entry, step),
                18..21 => _ = map.remove(&entry),
                _ => map.clear(),
            }
        }
        if is_poison(step) { Err(Fault::permanent("poison")) } else { Ok(()) }
    }

    fn finish(
        &mut self,
        end: End,
        value: &mut State<u64, u64>,
        list: &mut ListState<u64, u64>,
        map: &mut MapState<u64, u8, u64>,
    ) {
        let mut all = BTreeMap::<u64, Holding>::new();
        value.iter().for_each(|(&key, &value)| all.entry(key).or_default().value = Some(value));
        list.for_each_key(|list| all.entry(*list.key()).or_default().list = list.take().into());
        map.for_each_key(|map| all.entry(*map.key()).or_default().map = map.take());
        all.into_iter().filter(|_| end == End::InputEnded).for_each(|it| self.0.push(it));
    }
}

#[test]
fn values_lists_and_maps_equal_a_model_through_undone_calls_crashes_and_rescales() {
    for seed in 0..24 {
        let (rng, store, held) = (&mut Rng::with_seed(seed), MemoryStore::new(), Log::new());
        let (steps, keys) = (rng.u64(4_000..9_000), [1, 7, 300, 5_000][seed as usize % 4]);
        let start = |rng: &mut Rng, tasks| {
            let topology = topology! {
                spout steps = Count { end: steps, pause: ms(5) };
                bolt keys = Keys(keys);
                bolt holder(executors = tasks) = Holder(held.clone());
                steps => keys by shuffle;
                keys => holder by fields(0);
                holder.dead_letters => _;
            };
            let checkpoints = Checkpoints::store(store.clone()).every(ms(rng.u64(1..9)));
            Simulator::new(seed)
                .start(Config::default().checkpoints(checkpoints), topology)
                .unwrap()
        };
        let mut tasks = 2;
        for _ in 0..5 {
            let simulation = start(rng, tasks);
            simulation.advance(ms(rng.u64(1..20)));
            simulation.crash();
            tasks = if rng.bool() { tasks } else { rng.usize(1..6) };
        }
        let before = held.all().len();
        start(rng, tasks).wait().unwrap();

        let mut model = BTreeMap::<u64, Holding>::new();
        for step in (0..steps).filter(|&step| !is_poison(step)) {
            model.entry(key_of(step, keys)).or_default().apply(step);
        }
        model.retain(|_, holding| *holding != Holding::default());
        assert_eq!(BTreeMap::from_iter(held.all().split_off(before)), model, "seed {seed}");
    }
}

/// Emits `0..keys` at once, and then a few of them again each second.
#[derive(Clone)]
struct Trickle {
    keys: u64,
    each_second: u64,
}

#[spout]
impl Trickle {
    fn next_tuple(&mut self, sent: &mut Position<u64>, out: &mut SpoutOut<u64>) -> Next {
        let count = if **sent == 0 { self.keys } else { self.each_second };
        (**sent..**sent + count).for_each(|number| out.emit(number * 7_919 % self.keys));
        **sent += count;
        Next::Sleep(secs(1))
    }
}

#[derive(Clone)]
struct Seen(Log<u64>);

#[bolt]
impl Seen {
    fn execute(&mut self, _: u64, seen: &mut State<u64, u64>) {
        *seen.or_default() += 1;
    }

    fn finish(&mut self, seen: &State<u64, u64>) {
        self.0.push(seen.iter().map(|(_, count)| count).sum());
    }
}

/// Watches the bytes that the store is given.
struct Meter(MemoryStore, BTreeMap<String, usize>);

impl Meter {
    /// Returns the bytes in new files, and in all.
    fn read(&mut self) -> (usize, usize) {
        let now = self.0.edit(|files| files.iter().map(|it| (it.0.clone(), it.1.len())).collect());
        let before = std::mem::replace(&mut self.1, now);
        let new = self.1.iter().filter(|(name, _)| !before.contains_key(*name));
        (new.map(|(_, size)| size).sum(), self.1.values().sum())
    }
}

#[test]
fn a_checkpoint_costs_what_has_changed_and_the_store_stays_near_the_size_of_the_state() {
    let (store, seen, keys) = (MemoryStore::new(), Log::new(), 150_000);
    let start = || {
        let topology = topology! {
            spout numbers = Trickle { keys, each_second: keys / 100 };
            bolt seen = Seen(seen.clone());
            numbers => seen by fields(self);
        };
        let simulation =
            simulate(Config::default().checkpoints(Checkpoints::store(store.clone())), topology);
        simulation.advance(ms(500));
        simulation
    };
    let (simulation, mut meter) = (start(), Meter(store.clone(), BTreeMap::new()));
    simulation.advance(secs(3));
    let (_, whole) = meter.read();
    for second in 0..160 {
        simulation.advance(secs(1));
        let (written, all) = meter.read();
        assert!(written < whole / 20, "{written} of {whole} bytes were written in second {second}");
        assert!(all < whole * 5 / 2, "the store has {all} bytes for {whole} in second {second}");
    }
    let emitted = simulation.kill(secs(5)).unwrap().emitted;
    let emitted = emitted + start().kill(secs(5)).unwrap().emitted;
    assert_eq!(seen.all()[1], emitted);
}

#[derive(Clone)]
struct Diary;

#[bolt]
impl Diary {
    fn execute(
        &mut self,
        it: u64,
        list: &mut ListState<(), u64>,
        map: &mut MapState<(), u64, u64>,
    ) {
        list.push(it);
        *map.or_default(it) += 1;
    }
}

#[test]
fn one_new_element_does_not_rewrite_its_list_or_map() {
    let store = MemoryStore::new();
    let topology = topology! {
        spout numbers = Trickle { keys: 20_000, each_second: 1 };
        bolt diary = Diary;
        numbers => diary by global;
    };
    let (simulation, mut meter) =
        (simulate(stored(&store), topology), Meter(store, BTreeMap::new()));
    simulation.advance(secs(3));
    let (_, whole) = meter.read();
    assert!(whole > 100_000);
    for _ in 0..20 {
        simulation.advance(secs(1));
        assert!(meter.read().0 < whole / 50);
    }
}
