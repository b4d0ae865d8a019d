//! The ledger's promises: one outcome per tree, whatever the order of messages.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use storm_acker::{Ledger, Root, Shares};

const LIFETIME: u64 = 10;

fn ledger<P>() -> Ledger<P> {
    Ledger::new(3, LIFETIME, Shares::from_seed(7))
}

fn expired_at<P>(ledger: &mut Ledger<P>, now: u64) -> Vec<P> {
    ledger.set_time(now);
    ledger.expire().into_iter().map(|(_, payload)| payload).collect()
}

// Storm's `init(root, edges)` is the spout trading the opening share for its edges' shares.

#[test]
fn an_ack_may_overtake_the_init() {
    let mut ledger = ledger();
    let (root, opening) = ledger.open("id");
    assert_eq!(ledger.ack(root, 5), None);
    assert_eq!(ledger.ack(root, opening ^ 5), Some("id"));
}

#[test]
fn a_fail_before_the_init_gives_one_outcome() {
    let mut ledger = ledger();
    let (root, opening) = ledger.open("id");
    assert_eq!(ledger.fail(root), Some("id"));
    assert_eq!(ledger.ack(root, opening ^ 5), None);
    assert_eq!(ledger.fail(root), None);
}

#[test]
fn a_tree_with_no_edges_completes_at_the_init() {
    let mut ledger = ledger();
    let (root, opening) = ledger.open("id");
    assert_eq!(root.ledger(), 3);
    assert_eq!(ledger.ack(root, opening), Some("id"));
}

#[test]
fn a_tree_completes_at_its_last_ack() {
    let mut ledger = ledger();
    let (root, opening) = ledger.open("id");
    assert_eq!(ledger.ack(root, opening ^ 3), None);
    assert_eq!(ledger.ack(root, 1), None);
    assert_eq!(ledger.ack(root, 2), Some("id"));
}

#[test]
fn stragglers_do_not_touch_the_next_tree_in_their_slot() {
    let mut ledger = ledger();
    let (old, _) = ledger.open("old");
    ledger.fail(old);
    for _ in 0..100 {
        let (new, share) = ledger.open("new");
        assert_eq!((ledger.ack(old, share), ledger.fail(old)), (None, None));
        assert!(!ledger.is_open(old) && ledger.is_open(new));
        assert_eq!(ledger.ack(new, share), Some("new"));
    }
}

#[test]
fn a_tree_outlives_any_number_of_later_ones() {
    let mut ledger = ledger();
    let mut kept = Vec::new();
    for number in 0..10_000 {
        let (root, share) = ledger.open(number);
        if number % 100 == 0 {
            kept.push((root, share));
        } else {
            assert_eq!(ledger.ack(root, share), Some(number));
        }
    }
    assert_eq!(kept[1].0, kept[0].0.plus(100));
    let (root, share) = kept[0];
    assert_eq!((ledger.ack(root, 9), ledger.ack(root, share ^ 9)), (None, Some(0)));
    assert_eq!(expired_at(&mut ledger, LIFETIME), (100..10_000).step_by(100).collect::<Vec<_>>());
}

#[test]
fn a_tree_expires_one_lifetime_after_its_last_sign_of_life() {
    let mut ledger = ledger();
    ledger.open("silent");
    let (reset, _) = ledger.open("reset");
    let (progressing, _) = ledger.open("progressing");
    ledger.set_time(4);
    ledger.reset_timeout(reset, 0);
    ledger.set_time(5);
    ledger.ack(progressing, 1);

    assert!(expired_at(&mut ledger, 9).is_empty());
    assert_eq!(expired_at(&mut ledger, 10), ["silent"]);
    assert_eq!(expired_at(&mut ledger, 14), ["reset"]);
    assert_eq!(expired_at(&mut ledger, 15), ["progressing"]);
    assert_eq!(ledger.pending(), 0);
}

#[test]
fn extra_time_lasts_until_the_last_hold_ends() {
    let mut ledger = ledger();
    let (root, _) = ledger.open("held");
    ledger.hold(root);
    ledger.hold(root);
    ledger.reset_timeout(root, 1_000);
    ledger.release(root);
    assert!(expired_at(&mut ledger, 500).is_empty());
    assert_eq!(ledger.held(), 1);

    ledger.release(root);
    assert_eq!(ledger.held(), 0);
    assert!(expired_at(&mut ledger, 509).is_empty());
    assert_eq!(expired_at(&mut ledger, 510), ["held"]);
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Acked,
    Failed,
    Lost,
}

/// Shuffled (tree, fate) pairs, one for each leaf tuple.
fn leaves() -> impl Strategy<Value = Vec<(usize, Fate)>> {
    let fate = prop_oneof![20 => Just(Fate::Acked), 1 => Just(Fate::Failed), 1 => Just(Fate::Lost)];
    prop::collection::vec((0..12_usize, fate), 1..120)
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Open(usize),
    /// One of the two halves of the opening share, for trees from this far back.
    Ack {
        back: usize,
        picks: u32,
        half: usize,
    },
    FailAllBut(usize),
    /// So many trees come and go that those still open are set aside.
    Churn,
    /// As `Ack`, for the oldest tree.
    AckOldest(usize),
    Tick,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let ack = (0..160_usize, any::<u32>(), 0..2_usize);
    let step = prop_oneof![
        6 => (1..40_usize).prop_map(Step::Open),
        12 => ack.prop_map(|(back, picks, half)| Step::Ack { back, picks, half }),
        3 => (0..8_usize).prop_map(Step::FailAllBut),
        1 => Just(Step::Tick),
        1 => Just(Step::Churn),
        3 => (0..2_usize).prop_map(Step::AckOldest),
    ];
    prop::collection::vec(step, 1..120)
}

/// Takes the steps on a ledger and on a plain map of debts and deadlines, which must end the same
/// trees.
fn compare_with_a_map(steps: &[Step]) {
    let (mut ledger, mut opened, mut now) = (ledger(), 1, 0);
    let (origin, opening) = ledger.open(0);
    let (mut map, halves) = (BTreeMap::from([(0, (opening, LIFETIME))]), [5, opening ^ 5]);
    for &step in steps.iter().chain(&[Step::Tick; LIFETIME as usize]) {
        let oldest = map.keys().next().map_or(0, |oldest| opened - oldest);
        let step = match step {
            Step::AckOldest(half) => Step::Ack { back: oldest, picks: 1, half },
            other => other,
        };
        match step {
            Step::AckOldest(_) => unreachable!(),
            Step::Churn => {
                for tree in opened..opened + 17_000 {
                    let (root, share) = ledger.open(tree);
                    assert_eq!(ledger.ack(root, share), Some(tree));
                }
                opened += 17_000;
            }
            Step::Open(count) => {
                for tree in opened..opened + count {
                    ledger.open(tree);
                    map.insert(tree, (opening, now + LIFETIME));
                }
                opened += count;
            }
            Step::Ack { back, picks, half } => {
                let first = opened.saturating_sub(back);
                for tree in (0..32).filter(|at| picks >> at & 1 == 1).map(|at| first + at) {
                    map.entry(tree).and_modify(|it| *it = (it.0 ^ halves[half], now + LIFETIME));
                    let paid = map.extract_if(tree..=tree, |_, (owed, _)| *owed == 0).next();
                    assert_eq!(ledger.ack(origin.plus(tree), halves[half]), paid.map(|it| it.0));
                }
            }
            Step::FailAllBut(kept) => {
                for tree in map.keys().copied().skip(kept).collect::<Vec<_>>() {
                    map.remove(&tree);
                    assert_eq!(ledger.fail(origin.plus(tree)), Some(tree));
                }
            }
            Step::Tick => {
                now += 1;
                let due = map.extract_if(.., |_, (_, deadline)| *deadline <= now);
                assert_eq!(expired_at(&mut ledger, now), due.map(|it| it.0).collect::<Vec<_>>());
            }
        }
        assert_eq!(ledger.pending(), map.len());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn it_ends_the_same_trees_as_a_map(steps in steps()) {
        compare_with_a_map(&steps);
    }

    #[test]
    fn each_tree_gets_its_one_right_outcome_in_any_order(leaves in leaves(), seed: u64) {
        let mut ledger = ledger();
        let mut shares = Shares::from_seed(seed);
        let mut trees: Vec<(Root, u64)> = (0..12).map(|tree| ledger.open(tree)).collect();
        let mut messages: Vec<(usize, u64, Fate)> = Vec::new();
        for (tree, fate) in leaves {
            let share = shares.draw();
            trees[tree].1 ^= share;
            messages.push((tree, share, fate));
        }
        messages.extend(trees.iter().enumerate().map(|(tree, &(_, rest))| (tree, rest, Fate::Acked)));
        messages.sort_by_cached_key(|_| shares.draw());

        let mut outcomes = Vec::new();
        for (at, &(tree, share, fate)) in messages.iter().enumerate() {
            let ended = match fate {
                Fate::Acked => ledger.ack(trees[tree].0, share),
                Fate::Failed => ledger.fail(trees[tree].0),
                Fate::Lost => None,
            };
            if ended.is_some() && fate == Fate::Acked {
                prop_assert!(messages[at + 1..].iter().all(|later| later.0 != tree), "acked early");
            }
            outcomes.extend(ended.map(|tree| (tree, fate)));
        }
        outcomes.extend(expired_at(&mut ledger, LIFETIME).into_iter().map(|tree| (tree, Fate::Lost)));
        outcomes.sort_by_key(|&(tree, _)| tree);

        let expected: Vec<_> = (0..12).map(|tree| {
            let met = |fate: &Fate| messages.iter().any(|m| m.0 == tree && m.2 == *fate);
            (tree, [Fate::Failed, Fate::Lost].into_iter().find(met).unwrap_or(Fate::Acked))
        }).collect();
        prop_assert_eq!(outcomes, expected);
        prop_assert_eq!(ledger.pending(), 0);
    }
}
