//! A state whose type has changed is converted by name, or refused with the remedy.

use std::fmt::Debug;
use std::marker::PhantomData;

use serde::{Deserialize, Serialize};
use storm_core::Serde;

use super::*;

/// Keeps the values that it is made with, under the keys from 0, and ends by telling what it has.
#[derive(Clone)]
struct Keeps<V>(Vec<V>, Log<(u64, V)>);

#[bolt]
impl<V: Tuple> Keeps<V> {
    fn execute(&mut self, key: u64, kept: &mut State<u64, V>) {
        kept.set(self.0[key as usize].clone());
    }

    fn finish(&mut self, kept: &State<u64, V>) {
        kept.iter().for_each(|(&key, value)| self.1.push((key, value.clone())));
    }
}

fn keeping<V: Tuple>(values: Vec<V>, found: &Log<(u64, V)>) -> Topology {
    topology! {
        spout numbers = count(values.len() as u64);
        bolt keeper = Keeps(values, found.clone());
        numbers => keeper by fields(self);
    }
}

fn saved<V: Tuple>(values: Vec<V>) -> MemoryStore {
    let store = MemoryStore::new();
    simulate(stored(&store), keeping(values, &Log::new())).wait().unwrap();
    store
}

/// The `Debug` form of the values, as a `V`.
fn read_as<V: Tuple>(store: &MemoryStore) -> Result<String, String> {
    let found = Log::new();
    let run = simulate(stored(store), keeping::<V>(Vec::new(), &found));
    run.wait().map_err(|error| error.to_string())?;
    Ok(format!("{:?}", Vec::from_iter(BTreeMap::from_iter(found.all()).into_values())))
}

/// The second start reads what the first has written.
#[track_caller]
fn assert_becomes<Old: Tuple, New: Tuple>(old: Vec<Old>, new: Vec<New>) {
    let store = saved(old);
    for _ in 0..2 {
        assert_eq!(read_as::<New>(&store), Ok(format!("{new:?}")));
    }
}

/// It also checks that the refusal has cost nothing.
#[track_caller]
fn assert_refused<Old: Tuple, New: Tuple>(old: Old, parts: &[&str]) {
    let store = saved(vec![old.clone()]);
    let error = read_as::<New>(&store).unwrap_err();
    assert_mentions(&error, &["`keeper`", "`kept`", "discard(\"keeper.kept\")"]);
    assert_mentions(&error, parts);
    assert_eq!(read_as::<Old>(&store), Ok(format!("{:?}", [old])));
}

mod v1 {
    use super::*;

    #[tuple]
    #[derive(Default)]
    pub struct Total {
        pub cents: u32,
        pub note: String,
        pub last: Option<Sale>,
    }

    #[tuple]
    pub enum Sale {
        Cash,
        Card { number: String, fee: i8 },
    }

    #[tuple]
    pub struct Tree(pub u8, pub Vec<Tree>);
}

mod v2 {
    use super::*;

    #[tuple]
    pub struct Total {
        pub last: Option<Sale>,
        pub least: u64,
        pub cents: u64,
        #[serde(default = "yes")]
        pub is_open: bool,
    }

    fn yes() -> bool {
        true
    }

    impl Default for Total {
        fn default() -> Self {
            Self { last: None, least: u64::MAX, cents: 0, is_open: false }
        }
    }

    #[tuple]
    pub enum Sale {
        Voucher(u8),
        Card {
            fee: i32,
            tips: Vec<u8>,
            number: String,
        },
        #[tuple(was = "Cash")]
        Coins,
    }

    #[tuple]
    pub struct Tree(pub u16, pub Vec<Tree>, #[tuple(new)] pub bool);
}

fn old(number: u64) -> v1::Total {
    let card = v1::Sale::Card { number: number.to_string(), fee: -(number as i8 & 63) };
    let last = [None, Some(v1::Sale::Cash), Some(card)].into_iter().nth(number as usize % 3);
    v1::Total { cents: number as u32, note: "x".repeat(number as usize % 5), last: last.unwrap() }
}

fn new(number: u64) -> v2::Total {
    let fee = -(number as i32 & 63);
    let card = v2::Sale::Card { number: number.to_string(), fee, tips: Vec::new() };
    let last = [None, Some(v2::Sale::Coins), Some(card)].into_iter().nth(number as usize % 3);
    v2::Total { cents: number, least: u64::MAX, is_open: true, last: last.unwrap() }
}

#[test]
fn fields_and_variants_are_matched_by_name_at_any_depth() {
    assert_becomes((0..200).map(old).collect(), (0..200).map(new).collect());
    fn nest<T>(of: fn(u64) -> T) -> (Vec<T>, [T; 2], BTreeMap<String, Box<T>>, Timestamp) {
        let map = [("a".to_owned(), Box::new(of(5)))].into();
        (vec![of(1), of(2)], [of(3), of(4)], map, Timestamp::from_millis(7))
    }
    assert_becomes(vec![nest(old)], vec![nest(new)]);
    let leaf = v2::Tree(200, Vec::new(), false);
    let tree = v1::Tree(1, vec![v1::Tree(200, Vec::new())]);
    assert_becomes(vec![tree], vec![v2::Tree(1, vec![leaf], false)]);
}

#[test]
fn numbers_widen_and_values_become_optional() {
    assert_becomes(
        vec![(200_u8, 255_u8, -128_i8, 0.5_f32)],
        vec![(200_u16, 255_i16, -128_i64, 0.5)],
    );
    assert_becomes(vec![(u64::MAX, i64::MIN)], vec![(i128::from(u64::MAX), i128::from(i64::MIN))]);
    assert_becomes(vec![7_u32], vec![Some(7_u64)]);
    assert_refused::<u64, u32>(1, &["u64", "u32", "`#[tuple(from = ..)]`"]);
    assert_refused::<i8, u64>(1, &["i8", "u64"]);
    assert_refused::<Option<u8>, u8>(Some(1), &["Option<u8>"]);
}

macro_rules! tuples {
    ($($item:item)*) => { $(#[tuple] $item)* };
}

#[test]
fn items_that_had_no_bytes_may_gain_some_and_lose_them_again() {
    tuples! {
        struct Empty {}
        struct Flagged { flag: bool }
    }
    assert_becomes(vec![vec![Empty {}; 3]], vec![vec![Flagged { flag: false }; 3]]);
    assert_becomes(vec![vec![Flagged { flag: true }; 3]], vec![vec![Empty {}; 3]]);
}

#[test]
fn what_may_be_a_rename_is_refused_until_it_is_declared() {
    tuples! {
        struct Old { cents: u64 }
        struct Doubtful { amount: f64 }
        struct Renamed { #[tuple(was = "cents")] amount: u64 }
        struct Replaced { #[tuple(new)] amount: u64 }
        struct Reused { cents: bool, #[tuple(was = "cents")] amount: u64 }
    }
    let old = || vec![Old { cents: 5 }];
    let remedies = ["`#[tuple(was = \"cents\")]`", "`#[tuple(new)]`", "`amount`"];
    assert_refused::<Old, Doubtful>(Old { cents: 5 }, &remedies);
    assert_becomes(old(), vec![Renamed { amount: 5 }]);
    assert_becomes(old(), vec![Replaced { amount: 0 }]);
    assert_becomes(old(), vec![Reused { cents: false, amount: 5 }]);
}

#[test]
fn what_cannot_be_matched_is_refused_with_its_remedy() {
    tuples! {
        enum Coin { Heads, Tails }
        enum Bent { Heads, Edge }
        struct Pair(u8, u8);
        struct Triple(u8, u8, u8);
        struct Tossed { tosses: u8 }
        struct Landed { tosses: u8, side: Coin }
    }
    assert_refused::<_, Bent>(Coin::Heads, &["lost its variant `Tails`", "was = \"Tails\""]);
    assert_refused::<_, Triple>(Pair(1, 2), &["gained an unnamed field", "`#[tuple(new)]`"]);
    assert_refused::<_, Pair>(Triple(1, 2, 3), &["lost an unnamed field"]);
    assert_refused::<_, Landed>(Tossed { tosses: 1 }, &["`Landed.side`", "no default", "`Option`"]);
    assert_refused::<_, Coin>(Tossed { tosses: 1 }, &["between a struct and an enum"]);
    assert_refused::<_, BTreeMap<u16, u8>>(BTreeMap::from([(1_u8, 1_u8)]), &["Map<u8, u8>"]);
}

#[tuple(from = u64)]
struct Euros {
    euros: f64,
}

impl From<u64> for Euros {
    fn from(cents: u64) -> Self {
        Self { euros: cents as f64 / 100.0 }
    }
}

#[tuple(from = Euros)]
struct Whole {
    whole: u8,
}

impl TryFrom<Euros> for Whole {
    type Error = &'static str;

    fn try_from(Euros { euros }: Euros) -> Result<Self, Self::Error> {
        if euros.fract() == 0.0 { Ok(Self { whole: euros as u8 }) } else { Err("it has cents") }
    }
}

#[test]
fn a_migration_runs_once_wherever_its_type_is_and_may_follow_another() {
    assert_becomes(vec![vec![250_u64]], vec![vec![Euros { euros: 2.5 }]]);
    assert_becomes(vec![Euros { euros: 3.0 }], vec![Whole { whole: 3 }]);
    assert_becomes(vec![Some(400_u64)], vec![Some(Whole { whole: 4 })]);
    assert_refused::<u64, Whole>(450, &["its migration failed: it has cents"]);
}

#[test]
fn a_serde_type_may_gain_or_drop_fields_but_not_both_at_once() {
    macro_rules! serde_types {
        ($($item:item)*) => { $(#[derive(Clone, Debug, Serialize, Deserialize)] $item)* };
    }
    serde_types! {
        struct Old { cents: u64, notes: Vec<Option<String>> }
        struct Dropped { cents: u64 }
        struct Gained { #[serde(default)] sales: u8, cents: u64 }
        struct Aliased { #[serde(alias = "cents")] amount: u64 }
    }
    let old = Serde(Old { cents: 5, notes: vec![None, Some("a".into())] });
    let store = saved(vec![old.clone()]);
    assert_eq!(read_as::<Serde<Dropped>>(&store).unwrap(), "[Serde(Dropped { cents: 5 })]");
    assert_mentions(&read_as::<Serde<Gained>>(&store).unwrap(), &["sales: 0, cents: 5"]);
    assert_becomes(vec![Serde(Dropped { cents: 5 })], vec![Serde(Aliased { amount: 5 })]);
    assert_refused::<_, Serde<Gained>>(old, &["lost `notes` and gained `sales`", "alias"]);
}

#[tuple]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Digit {
    Any,
}

/// Puts a value of each number in every kind of state.
#[derive(Clone)]
struct Kinds<V>(fn(u64) -> V, Log<String>);

#[bolt]
impl<V: Tuple> Kinds<V> {
    #[input]
    fn keyed(
        &mut self,
        (_, number): (u64, u64),
        last: &mut State<u64, V>,
        recent: &mut ListState<u64, V>,
        by_digit: &mut MapState<u64, (u64, Digit), V>,
    ) {
        last.set(self.0(number));
        recent.push(self.0(number));
        by_digit.insert((number % 31, Digit::Any), self.0(number));
        if number.is_multiple_of(3) {
            recent.pop_front();
            by_digit.remove(&(number % 29, Digit::Any));
        }
    }

    #[input]
    fn shared(&mut self, number: u64, table: &mut SharedTable<u64, V>) {
        table.insert(number % 500, self.0(number));
    }

    fn finish(
        &mut self,
        last: &State<u64, V>,
        recent: &mut ListState<u64, V>,
        by_digit: &mut MapState<u64, (u64, Digit), V>,
        table: &SharedTable<u64, V>,
        ctx: &Context,
    ) {
        let note = |what: &dyn Debug| self.1.push(format!("{what:?}"));
        last.iter().for_each(|entry| note(&entry));
        recent.for_each_key(|it| note(&(it.key(), Vec::from_iter(it.iter()))));
        by_digit.for_each_key(|it| note(&(it.key(), Vec::from_iter(it.iter()))));
        table.iter().filter(|_| ctx.task_index() == 0).for_each(|entry| note(&("shared", entry)));
    }
}

/// Emits the numbers below an end, and keeps a value of the last in its position.
#[derive(Clone)]
struct Placed<V>(u64, fn(u64) -> V, Log<String>);

#[spout]
impl<V: Tuple + Default> Placed<V> {
    fn next_tuple(&mut self, at: &mut Position<(u64, V)>, out: &mut SpoutOut<u64>) -> Next {
        if at.0 >= self.0 {
            self.2.push(format!("{at:?}"));
            return Next::Done;
        }
        out.emit(at.0);
        **at = (at.0 + 1, self.1(at.0));
        if at.0.is_multiple_of(200) { Next::Sleep(ms(100)) } else { Next::Ready }
    }
}

fn every_kind<V: Tuple + Default>(
    of: fn(u64) -> V,
    end: u64,
    tasks: usize,
) -> (Topology, Log<String>) {
    let found = Log::new();
    let topology = topology! {
        spout numbers = Placed(end, of, found.clone());
        bolt keyed = ByRemainder;
        bolt kinds(executors = tasks) = Kinds(of, found.clone());
        numbers => keyed by shuffle;
        keyed => kinds by fields(0);
        numbers => kinds by all;
    };
    (topology, found)
}

#[test]
fn every_kind_of_state_is_converted_through_crashes_and_rescales() {
    let expected = |end| {
        let (topology, found) = every_kind(new, end, 1);
        simulate(Config::default(), topology).wait().unwrap();
        found.sorted()
    };
    let expected = [2_000, 3_000].map(|end| (end, expected(end)));
    for seed in 0..6 {
        let (rng, store) = (&mut fastrand::Rng::with_seed(seed), MemoryStore::new());
        let start = |topology| Simulator::new(seed).start(stored(&store), topology).unwrap();
        start(every_kind(old, 2_000, 2).0).wait().unwrap();
        let (end, expected) = &expected[seed as usize % 2];
        for _ in 0..seed / 2 {
            let run = start(every_kind(new, *end, rng.usize(1..4)).0);
            run.step(rng.u64(..150));
            run.crash();
        }
        let (topology, found) = every_kind(new, *end, rng.usize(1..4));
        start(topology).wait().unwrap();
        assert!(found.sorted() == *expected, "seed {seed}");
    }
}

#[tuple]
struct Payment {
    card: u64,
    merchant: u64,
    small: u32,
}

#[derive(Clone)]
struct Pay;

#[bolt]
impl Pay {
    fn execute(&mut self, number: u64, out: &mut Out<Payment>) {
        out.emit(Payment { card: number, merchant: number % 2, small: 0 });
    }
}

#[derive(Clone)]
struct Tally<K>(Log<usize>, PhantomData<K>);

#[bolt]
impl<K: storm_core::StateKey> Tally<K> {
    fn execute(&mut self, _: Payment, tally: &mut State<K, u64>) {
        *tally.or_default() += 1;
    }

    fn finish(&mut self, tally: &State<K, u64>) {
        self.0.push(tally.key_count());
    }
}

#[test]
fn state_is_refused_under_another_key_unless_that_is_declared_or_discarded() {
    let (store, keys) = (MemoryStore::new(), Log::new());
    macro_rules! by {
        ($sender:ident, $field:ident) => {
            topology! {
                spout numbers = count(10);
                bolt $sender = Pay;
                bolt tally = Tally(keys.clone(), PhantomData);
                numbers => $sender by shuffle;
                $sender => tally by fields($field);
            }
        };
    }
    let with = |checkpoints: fn(Checkpoints) -> Checkpoints| {
        Config::default().checkpoints(checkpoints(Checkpoints::store(store.clone())))
    };
    simulate(stored(&store), by!(pay, card)).wait().unwrap();
    simulate(stored(&store), by!(renamed, card)).wait().unwrap();
    let parts = ["`fields(card)`", "`fields(merchant)`", "renamed_key(\"tally\", \"card\")"];
    assert_mentions(&error_of(stored(&store), by!(renamed, merchant)), &parts);
    assert_mentions(&error_of(stored(&store), by!(pay, merchant)), &parts);
    let mistyped = error_of(with(|it| it.discard("taly")), by!(pay, merchant));
    assert_mentions(&mistyped, &["discard(\"tally\")", "not among the [\"taly\"]"]);
    let narrower = error_of(with(|it| it.renamed_key("tally", "card")), by!(pay, small));
    assert_mentions(&narrower, &["the type of a key cannot change"]);

    simulate(with(|it| it.renamed_key("tally", "card")), by!(pay, merchant)).wait().unwrap();
    simulate(stored(&store), by!(pay, merchant)).wait().unwrap();
    simulate(with(|it| it.discard("tally")), by!(pay, card)).wait().unwrap();
    assert_eq!(keys.all(), [10, 10, 10, 10, 0]);
}
