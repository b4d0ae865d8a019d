//! Reading one key of a running topology.

use std::collections::BTreeMap;
use std::sync::mpsc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use storm_core::Serde;
use storm_local::metrics::Holdup;
use storm_local::{Checkpoints, Lookup, LookupError, Reliable};
use test_support::{assert_mentions, eventually, poll_until};

use super::{MemoryStore, summing, sums_of};
use crate::support::*;

#[tuple]
#[derive(PartialEq)]
struct Visit {
    user: String,
    page: u64,
    #[redact]
    token: String,
}

#[derive(Clone)]
struct Remember(Log<()>);

#[bolt]
impl Remember {
    #[input]
    fn visit(
        &mut self,
        visit: Visit,
        last: &mut State<String, Visit>,
        pages: &mut ListState<String, u64>,
        counts: &mut MapState<String, u64, u32>,
    ) {
        pages.push(visit.page);
        *counts.or_default(visit.page) += 1;
        if visit.page == 0 {
            last.clear()
        } else {
            last.set(visit)
        }
        self.0.push(());
    }

    #[input]
    fn title(&mut self, (page, title): (u64, String), titles: &mut SharedTable<u64, String>) {
        titles.insert(page, title);
    }
}

struct Site {
    running: Running,
    visits: mpsc::Sender<Visit>,
    titles: mpsc::Sender<(u64, String)>,
    executed: Log<()>,
}

fn visit(user: &str, page: u64) -> Visit {
    Visit { user: user.into(), page, token: "sesame".into() }
}

impl Site {
    /// From now on, its only checkpoints are those of savepoints.
    fn start(checkpoints: Checkpoints) -> Self {
        let ((visits, received), executed) = (mpsc::channel::<Visit>(), Log::new());
        let (titles, named) = mpsc::channel::<(u64, String)>();
        let topology = topology! {
            spout visits(at_least_once = true) = Reliable::iter(received);
            spout titles(at_least_once = true) = Reliable::iter(named);
            bolt remember(executors = 3) = Remember(executed.clone());
            visits => remember by fields(user);
            titles => remember by all;
        };
        let running = submit(Config::default().checkpoints(checkpoints.every(FOREVER)), topology);
        poll_until(|| running.metrics().checkpoints, |&taken| taken == Some(1));
        Self { running, visits, titles, executed }
    }

    fn visit(&self, user: &str, page: u64) {
        let before = self.executed.len();
        self.visits.send(visit(user, page)).unwrap();
        self.executed.wait_for(before + 1);
    }

    fn last(&self, user: &str) -> (Option<u64>, bool) {
        let found: Lookup<Visit> =
            self.running.look_up("remember", "last", &user.to_owned()).unwrap();
        (found.value.map(|visit| visit.page), found.is_checkpointed)
    }
}

#[test]
fn each_kind_of_state_is_read_typed_and_as_json_without_what_is_redacted() {
    let site = Site::start(Checkpoints::memory());
    [7, 3, 7].into_iter().for_each(|page| site.visit("åse", page));
    let (running, user) = (&site.running, &"åse".to_owned());
    assert_eq!(running.look_up("remember", "last", user).unwrap().value, Some(visit("åse", 7)));
    assert_eq!(running.look_up("remember", "pages", user).unwrap().value, Some(vec![7_u64, 3, 7]));
    let counts = BTreeMap::from([(3_u64, 1_u32), (7, 2)]);
    assert_eq!(running.look_up("remember", "counts", user).unwrap().value, Some(counts));

    let json = |state, key| running.look_up_json("remember", state, key).unwrap().value;
    let last = json!({ "user": "åse", "page": 7, "token": "<redacted>" });
    assert_eq!(json("last", r#""åse""#), Some(last));
    assert_eq!(json("pages", r#""åse""#), Some(json!([7, 3, 7])));
    assert_eq!(json("counts", r#""åse""#), Some(json!({ "3": 1, "7": 2 })));
    site.titles.send((7, "Home".into())).unwrap();
    eventually(|| json("titles", "7") == Some(json!("Home")));
    assert_eq!(site.last("nobody"), (None, false), "with no store, nothing is covered");
}

#[test]
fn a_serde_type_is_shown_without_the_redacted_fields_of_the_tuples_in_it() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Maybe(Option<Visit>);

    #[derive(Serialize, Deserialize)]
    struct Mute(u64);

    #[tuple]
    struct Outer {
        page: u64,
        inner: Vec<Maybe>,
    }

    #[derive(Clone)]
    struct Wrap;

    #[bolt]
    impl Wrap {
        fn execute(
            &mut self,
            page: u64,
            bare: &mut State<u64, Maybe>,
            nested: &mut ListState<u64, Outer>,
            mute: &mut State<u64, Mute>,
        ) {
            let maybe = Maybe((page == 1).then(|| visit("åse", page)));
            nested.push(Outer { page, inner: vec![maybe.clone()] });
            bare.set(maybe);
            mute.set(Mute(page));
        }
    }

    let topology = topology! {
        spout pages = Numbers::below(2).then_sleep();
        bolt wrap = Wrap;
        pages => wrap by fields(self);
    };
    let running = submit(Config::default(), topology);
    eventually(|| running.metrics()["wrap"].total.executed == 2);
    let json = |key| {
        ["bare", "nested", "mute"]
            .map(|state| running.look_up_json("wrap", state, key).unwrap().value.unwrap())
    };
    let shown = |page: u64, maybe: serde_json::Value| {
        [maybe.clone(), json!([{ "page": page, "inner": [maybe] }]), json!(page)]
    };
    assert_eq!(json("0"), shown(0, json!(null)));
    assert_eq!(json("1"), shown(1, json!({ "user": "åse", "page": 1, "token": "<redacted>" })));
    let typed = running.look_up::<u64, Serde<Maybe>>("wrap", "bare", &1).unwrap().value;
    assert_eq!(typed.unwrap().0.0, Some(visit("åse", 1)));
}

#[test]
fn a_value_or_its_removal_is_covered_only_once_a_checkpoint_has_it() {
    let site = Site::start(Checkpoints::store(MemoryStore::default()));
    ["kept", "changed", "removed"].into_iter().for_each(|user| site.visit(user, 1));
    assert_eq!((site.last("kept"), site.last("never")), ((Some(1), false), (None, true)));
    site.running.savepoint("first").unwrap();
    assert_eq!(site.last("kept"), (Some(1), true));

    site.visit("changed", 2);
    site.visit("removed", 0);
    let all = || ["kept", "changed", "removed"].map(|user| site.last(user));
    assert_eq!(all(), [(Some(1), true), (Some(2), false), (None, false)]);
    site.running.savepoint("second").unwrap();
    assert_eq!(all(), [(Some(1), true), (Some(2), true), (None, true)]);
}

#[test]
fn a_value_that_is_saved_is_not_covered_until_the_store_has_committed_it() {
    let store = MemoryStore::default();
    let site = Site::start(Checkpoints::store(store.clone()));
    ["kept", "changed", "removed"].into_iter().for_each(|user| site.visit(user, 1));
    site.running.savepoint("first").unwrap();
    site.visit("changed", 2);
    site.visit("removed", 0);
    store.go_away_for(FOREVER);
    let all = || ["kept", "changed", "removed"].map(|user| site.last(user));
    std::thread::scope(|scope| {
        scope.spawn(|| site.running.savepoint("second").unwrap());
        let holdup = || site.running.metrics().pending_checkpoint?.waits_for;
        poll_until(holdup, |&holdup| holdup == Some(Holdup::Store));
        assert_eq!(all(), [(Some(1), true), (Some(2), false), (None, false)]);
        store.heal();
    });
    assert_eq!(all(), [(Some(1), true), (Some(2), true), (None, true)]);
}

#[test]
fn every_key_is_found_with_any_number_of_tasks() {
    for tasks in [1, 2, 7] {
        let topology = topology! {
            spout numbers = super::Count { end: u64::MAX, pause: FOREVER };
            bolt keyed = super::ByRemainder;
            bolt sum(executors = tasks) = super::Sum;
            numbers => keyed by shuffle;
            keyed => sum by fields(0);
            sum => _;
        };
        let running = submit(Config::default(), topology);
        eventually(|| running.metrics()["sum"].total.executed == 1_000);
        for (key, sum) in sums_of(0..1_000) {
            assert_eq!(running.look_up("sum", "sum", &key).unwrap().value, Some(sum));
        }
    }
}

#[test]
fn a_mistake_is_answered_with_what_would_be_right() {
    let running = submit(Config::default(), summing(u64::MAX, 2, &Record::new()));
    let error = |bolt, state, key| running.look_up_json(bolt, state, key).unwrap_err();
    assert_mentions(error("sum", "total", "1"), &["`sum.total`", "choose from `sum.sum`"]);
    assert_mentions(error("numbers", "done", "1"), &["choose from `sum.sum`"]);
    for key in ["", "one", r#""1""#, "-1", "1.5", "1 2"] {
        assert_mentions(error("sum", "sum", key), &["`sum.sum` has keys of type u64"]);
    }
    assert_mentions(error("sum", "sum", "one"), &["text has quotes"]);
    let mistyped = running.look_up::<u32, i64>("sum", "sum", &1).unwrap_err();
    assert_mentions(mistyped, &["has u64 by u64, not i64 by u32"]);
    running.kill(FOREVER).unwrap();
    assert!(matches!(error("sum", "sum", "1"), LookupError::Ended(_)));
}
