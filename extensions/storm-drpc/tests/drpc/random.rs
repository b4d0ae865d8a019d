//! Requests share batches with each other and with data, and some fail after they have emitted.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use fastrand::Rng;
use futures_util::future::join_all;
use storm_local::{Checkpoints, RetryPolicy};
use test_support::Counting;

use crate::support::*;

/// Numbers from here on are requests'.
const REQUESTS: u64 = 1 << 32;
const DATA: u64 = 3_000;

/// What becomes of a number in one stage.
#[derive(Clone, Copy)]
struct Rule {
    seed: u64,
    /// Most numbers lead to one, so that the engine's fast paths are taken.
    oddities: u64,
}

impl Rule {
    /// Its successors, and whether the call then fails.
    fn apply(self, number: u64) -> (Vec<u64>, bool) {
        let dice = &mut Rng::with_seed(self.seed ^ number);
        let is_odd = dice.u64(..100) < self.oddities;
        let next = (0..if is_odd { dice.u64(..5) } else { 1 }).map(|at| number + at);
        (next.collect(), is_odd && dice.u8(..4) == 0)
    }

    fn check(self, number: u64, has_failed: bool) -> Result<(), Fault> {
        assert!(!has_failed || number.is_multiple_of(2), "a planned panic");
        if has_failed { Err(Fault::permanent("a planned error")) } else { Ok(()) }
    }
}

#[derive(Clone)]
struct Plain(Rule);

#[bolt]
impl Plain {
    fn execute(&mut self, number: u64, out: &mut Out<u64>) -> Result<(), Fault> {
        let (next, fails) = self.0.apply(number);
        next.into_iter().for_each(|it| out.emit(it));
        self.0.check(number, fails)
    }
}

#[derive(Clone)]
struct Manual(Rule);

#[bolt]
impl Manual {
    fn execute(&mut self, input: Tracked<u64>, out: &mut Out<u64>) -> Result<(), Fault> {
        let (next, fails) = self.0.apply(*input);
        next.into_iter().for_each(|it| out.emit_anchored(&input, it));
        self.0.check(*input, fails).map(|()| input.ack())
    }
}

#[derive(Clone)]
struct Later(Rule);

#[bolt]
impl Later {
    async fn execute(&self, number: u64, out: &mut Out<u64>) -> Result<(), Fault> {
        let (next, fails) = self.0.apply(number);
        next.into_iter().for_each(|it| out.emit(it));
        if number.is_multiple_of(3) {
            tokio::task::yield_now().await;
        }
        self.0.check(number, fails)
    }
}

/// Its two streams meet again, and so share a buffer.
#[derive(Clone)]
struct Forked(Rule);

#[bolt]
impl Forked {
    fn execute(
        &mut self,
        number: u64,
        even: &mut Out<u64>,
        odd: &mut Out<u64>,
    ) -> Result<(), Fault> {
        let (next, fails) = self.0.apply(number);
        next.into_iter()
            .for_each(|it| if it.is_multiple_of(2) { even.emit(it) } else { odd.emit(it) });
        self.0.check(number, fails)
    }
}

#[derive(Clone)]
struct Part(Arc<AtomicU64>);

#[bolt]
impl Part {
    fn execute(&mut self, number: u64, out: &mut Out<u64>) {
        if number >= REQUESTS { out.emit(number) } else { _ = self.0.fetch_add(number, SeqCst) }
    }
}

/// The sum of what comes out of the stages, and whether any call on the way fails.
fn model(rules: &[Rule], number: u64) -> (u64, bool) {
    let Some((rule, rest)) = rules.split_first() else { return (number, false) };
    let (next, false) = rule.apply(number) else { return (0, true) };
    let outcomes = next.into_iter().map(|it| model(rest, it));
    outcomes.fold((0, false), |(sum, has_failed), it| (sum + it.0, has_failed || it.1))
}

#[test]
fn each_request_has_the_models_answer_and_the_data_beside_it_is_exact() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    for seed in 0..12 {
        let dice = &mut Rng::with_seed(seed);
        let rules =
            [(); 4].map(|()| Rule { seed: dice.u64(..), oddities: [2, 30][dice.usize(..2)] });
        let (function, total) = (sum("random"), Arc::new(AtomicU64::new(0)));
        let (tasks, once) = (dice.usize(1..4), RetryPolicy::default().max_tries(1));
        let topology = topology! {
            spout requests = function.requests();
            spout data = Counting::below(DATA).paced(100, ms(1));
            bolt plain(executors = tasks, retries = once) = Plain(rules[0]);
            bolt manual(retries = once) = Manual(rules[1]);
            bolt later(concurrency = 8, retries = once) = Later(rules[2]);
            bolt forked(executors = tasks, retries = once) = Forked(rules[3]);
            bolt part = Part(total.clone());
            bolt replies(executors = 2) = function.replies();
            requests => plain by shuffle;
            data => plain by shuffle;
            plain => manual by shuffle;
            manual => later by shuffle;
            later => forked by fields(self);
            forked.even => part by shuffle;
            forked.odd => part by shuffle;
            part => replies by shuffle;
            plain.dead_letters => _;
            manual.dead_letters => _;
            later.dead_letters => _;
            forked.dead_letters => _;
        };
        let config = Config::default().checkpoints(Checkpoints::memory().every(ms(5)));
        let running = submit(config.message_timeout(FOREVER).workers(dice.usize(1..3)), topology);
        for burst in 0..3 {
            let requests = (0..400).map(|at| REQUESTS + 10 * (400 * burst + at) + at % 2);
            let answers =
                runtime.block_on(join_all(requests.clone().map(|it| function.call_async(it))));
            for (request, answer) in requests.zip(answers) {
                match model(&rules, request) {
                    (sum, false) => assert_eq!(answer, Ok(sum), "seed {seed}"),
                    (_, true) => assert_mentions(answer.unwrap_err(), &["a planned"]),
                }
            }
        }
        eventually(|| running.metrics()["data"].total.emitted == DATA);
        running.kill(FOREVER).unwrap();
        assert_eq!(
            total.load(SeqCst),
            (0..DATA).map(|it| model(&rules, it).0).sum::<u64>(),
            "seed {seed}"
        );
    }
}
