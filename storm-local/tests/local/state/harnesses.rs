//! The test kit, with state.

use storm_local::testkit::{BoltHarness, SpoutHarness};

use super::*;

struct Wallet;

#[bolt]
impl Wallet {
    #[input]
    fn rate(&mut self, (name, rate): (String, u64), rates: &mut SharedTable<String, u64>) {
        rates.insert(name, rate);
    }

    #[input]
    fn pay(
        &mut self,
        (_, currency, amount): (u64, String, u64),
        rates: &SharedTable<String, u64>,
        total: &mut State<u64, u64>,
        amounts: &mut ListState<u64, u64>,
        currencies: &mut MapState<u64, String, u64>,
    ) -> Result<(), &str> {
        amounts.push(amount);
        *total.or_default() += amount * rates.get(&currency).ok_or("no such rate")?;
        *currencies.or_default(currency) += 1;
        total.expire_after(secs(3_600));
        Ok(())
    }

    fn timer(&mut self, total: &mut State<u64, u64>, out: &mut Out<u64>) {
        out.emit(*total.or_default());
    }
}

type Payment = (u64, String, u64);

fn wallet() -> BoltHarness {
    let setup = BoltHarness::of(Wallet).table_input::<(String, u64)>("rates");
    setup.keyed_input("payments", |it: &Payment| it.0).start()
}

fn total(bolt: &mut BoltHarness, key: u64) -> Option<u64> {
    bolt.state("total", key, |it: &mut State<u64, u64>| it.get().copied())
}

#[test]
fn every_kind_of_state_is_read_and_set() {
    let mut bolt = wallet();
    bolt.feed(("eur".to_owned(), 2_u64));
    bolt.table("rates", |it: &mut SharedTable<String, u64>| it.insert("gbp".into(), 3));
    bolt.state("total", 7, |it: &mut State<u64, u64>| it.set(1_000));
    bolt.state("amounts", 7, |it: &mut ListState<u64, u64>| it.push(500));
    for payment in [(7, "eur", 10), (7, "gbp", 1), (8, "gbp", 2)] {
        bolt.feed::<Payment>((payment.0, payment.1.into(), payment.2));
    }
    assert_eq!([7, 8, 9].map(|key| total(&mut bolt, key)), [Some(1_023), Some(6), None]);
    assert_eq!(bolt.state("amounts", 7, ListState::<u64, u64>::take), [500, 10, 1]);
    assert_eq!(bolt.state("currencies", 7, |it: &mut MapState<u64, String, u64>| it.len()), 2);
    assert_eq!(bolt.acked(), [0, 1, 2, 3]);

    bolt.state("total", 8, |it: &mut State<u64, u64>| it.wake_after(ms(20)));
    bolt.advance(ms(19));
    assert!(bolt.emitted::<u64>("out").is_empty());
    bolt.advance(ms(2));
    assert_eq!(bolt.emitted::<u64>("out"), [6]);
    bolt.advance(secs(3_600));
    assert_eq!(total(&mut bolt, 7), None);
}

#[test]
fn a_tuple_has_failed_until_a_try_succeeds_and_a_dead_letter_for_good() {
    let mut bolt = wallet();
    let numbers = |bolt: &BoltHarness| Vec::from_iter(bolt.failed().iter().map(|it| it.0));
    let early = bolt.feed::<Payment>((7, "eur".into(), 10));
    assert_eq!((numbers(&bolt), bolt.acked()), (vec![early], vec![]));
    bolt.table("rates", |it: &mut SharedTable<String, u64>| it.insert("eur".into(), 2));
    bolt.advance(secs(1));
    assert_eq!((numbers(&bolt), bolt.acked()), (vec![], vec![early]));

    let poison: Payment = (7, "xyz".into(), 5);
    let (first, second) = (bolt.feed(poison.clone()), bolt.feed(poison.clone()));
    bolt.advance(secs(60));
    assert_eq!((numbers(&bolt), bolt.acked()), (vec![first, second], vec![early]));
    assert_mentions(&bolt.failed()[0].1.to_string(), &["no such rate"]);
    let letters = bolt.dead_letters::<Payment>().into_iter().map(|it| (it.tuple, it.tries));
    assert_eq!(Vec::from_iter(letters), [(poison.clone(), 10), (poison, 10)]);
    assert_eq!(bolt.state("amounts", 7, ListState::<u64, u64>::take), [10]);
    bolt.finish().unwrap();
}

struct Odd;

#[bolt]
impl Odd {
    async fn execute(&self, number: u64) -> Result<(), Fault> {
        if number % 2 == 1 { Ok(()) } else { Err(Fault::permanent("even")) }
    }
}

#[test]
fn an_async_bolts_dead_letter_is_not_acked() {
    let setup = BoltHarness::of(Odd).input::<u64>("numbers");
    let mut bolt = setup.config(stored(&MemoryStore::new())).start();
    let (odd, even) = (bolt.feed(1_u64), bolt.feed(2_u64));
    assert_eq!((bolt.acked(), bolt.failed()[0].0), (vec![odd], even));
    assert_eq!(bolt.dead_letters::<u64>()[0].tuple, 2);
}

#[test]
#[should_panic(expected = "no parameter `amounts: ")]
fn a_state_of_another_type_is_refused() {
    wallet().state("amounts", 7, |it: &mut State<u64, u64>| it.set(1));
}

#[test]
fn a_position_is_read_and_set() {
    let mut spout = SpoutHarness::new(count(100), Config::default());
    assert_eq!((*spout.next_tuple()[0], spout.position::<u64>()), (0, 1));
    spout.set_position(41_u64);
    assert_eq!((*spout.next_tuple()[0], spout.position::<u64>()), (41, 42));
}

/// Logs each call that a crash must not make.
#[derive(Clone)]
struct Tidy(Log<&'static str>);

#[bolt]
impl Tidy {
    fn execute(&mut self, _: u64) {}

    fn flush(&mut self) {
        self.0.push("flush");
    }

    fn finish(&mut self) {
        self.0.push("finish");
    }

    fn cleanup(&mut self) {
        self.0.push("cleanup");
    }
}

#[test]
fn a_crash_can_follow_any_call_of_the_store_and_nothing_follows_it() {
    let mut calls = Vec::new();
    for steps in 0..60 {
        let (store, log) = (MemoryStore::new(), Log::new());
        let topology = topology! {
            spout numbers = Count { end: u64::MAX, pause: secs(1) };
            bolt tidy = Tidy(log.clone());
            numbers => tidy by shuffle;
        };
        let simulation = simulate(stored(&store), topology);
        assert!(simulation.step(steps));
        calls.push(store.calls());
        simulation.crash();
        assert_eq!((store.calls(), log.len()), (calls[steps as usize], 0));
    }
    calls.dedup();
    assert!(calls.len() > 6);
    assert_eq!(calls, Vec::from_iter(0..calls.len() as u64));
}

/// It keeps its sum where no checkpoint sees it.
#[derive(Clone)]
struct Careless(u64);

#[bolt]
impl Careless {
    fn execute(&mut self, number: u64) {
        self.0 += number;
    }

    fn finish(&mut self, out: &mut Out<u64>) {
        out.emit(self.0);
    }
}

#[test]
fn a_run_through_crashes_keeps_managed_state_and_shows_up_any_other() {
    let (sums, careless, mut crashes) = (Log::new(), Record::<u64>::new(), 0);
    let config = Config::default().checkpoints(Checkpoints::memory().every(ms(5)));
    let report = Simulator::new(1).run_through_crashes(config, |so_far| {
        crashes = so_far;
        sums.take();
        topology! {
            spout numbers = count(4_000);
            bolt keyed = ByRemainder;
            bolt sum(executors = 1 + so_far % 3) = Sum;
            bolt sums = Record::<(u64, u64)>(sums.clone());
            bolt careless = Careless(0);
            bolt wrong = careless.clone();
            numbers => keyed by shuffle;
            keyed => sum by fields(0);
            sum => sums by global;
            numbers => careless by shuffle;
            careless => wrong by shuffle;
        }
    });
    assert!(report.unwrap().emitted < 4_000 && crashes > 10);
    assert_eq!(sorted(Record(sums).tuples()), sums_of(0..4_000));
    assert!(*careless.tuples().last().unwrap() < (0..4_000).sum());
}

#[test]
fn a_map_of_any_size_equals_a_tree_whether_it_changes_at_its_ends_or_within() {
    for spread in [8, 4_000] {
        let (mut bolt, mut dice) = (wallet(), fastrand::Rng::with_seed(spread));
        bolt.state("currencies", 7, |map: &mut MapState<u64, String, u64>| {
            let mut model = std::collections::BTreeMap::new();
            for step in 0..3_000 {
                let mut near = || format!("{:05}", step + dice.u64(..spread));
                let [added, removed, start, end] = [(); 4].map(|()| near());
                assert_eq!(map.insert(added.clone(), step), model.insert(added, step));
                assert_eq!(map.remove(&removed), model.remove(&removed));
                assert_eq!(map.get(&start), model.get(&start));
                if start <= end {
                    assert!(
                        map.range(&start..&end)
                            .take(3)
                            .eq(model.range::<String, _>(&start..&end).take(3))
                    );
                } else {
                    assert_eq!(map.range(&start..=&end).next(), None);
                }
                assert_eq!(
                    map.range(..=&end).next_back(),
                    model.range::<String, _>(..=&end).next_back()
                );
            }
            assert!(map.iter().eq(&model) && model.len() > 500);
        });
    }
}
