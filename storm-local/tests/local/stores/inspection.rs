//! A store is shown, and a start is rehearsed on it, without the store being changed.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde_json::{Value, json};
use storm_core::Serde;
use storm_core::codec::{self, schema_of};
use storm_local::{Inspector, Rehearsal};
use test_support::Counting;

use super::*;

#[tuple]
struct Visit {
    site: String,
    #[redact]
    user: String,
    number: u64,
}

#[derive(Clone)]
struct Visits;

#[bolt]
impl Visits {
    fn execute(&mut self, number: u64, out: &mut Out<Visit>) {
        let (site, user) = (format!("site {}", number % 2), format!("secret {}", number % 3));
        out.emit(Visit { site, user, number });
    }
}

#[derive(Clone)]
struct Keeps;

#[bolt]
impl Keeps {
    fn execute(
        &mut self,
        visit: Visit,
        last: &mut State<String, Visit>,
        recent: &mut ListState<String, u64>,
        seen: &mut MapState<String, u64, Option<bool>>,
        wrapped: &mut State<String, Serde<Option<Visit>>>,
    ) {
        wrapped.set(Serde(Some(visit.clone())));
        recent.push(visit.number);
        seen.insert(visit.number, None);
        if recent.len() > 300 {
            seen.remove(&recent.pop_front().unwrap());
        }
        last.set(visit);
    }
}

fn rows(checkpoints: Checkpoints, state: &str, key: Option<Value>) -> Vec<Value> {
    let mut rows = Vec::new();
    Inspector::new(checkpoints).unwrap().dump(state, key.as_ref(), |row| rows.push(row)).unwrap();
    rows.sort_by_key(Value::to_string);
    rows
}

#[test]
fn every_state_is_shown_as_json_without_what_is_redacted() {
    let store = MemoryStore::new();
    let topology = topology! {
        spout numbers = Counting::below(1_000).paced(50, ms(100));
        bolt visits = Visits;
        bolt sites(executors = 3) = Keeps;
        bolt users = Keeps;
        numbers => visits by shuffle;
        visits => sites by fields(site);
        visits => users by fields(user);
    };
    let run = simulate(Config::default().checkpoints(on(&store)), topology);
    run.advance(ms(50));
    run.savepoint("early").unwrap();
    run.wait().unwrap();
    let files = store.files();

    let last = |site, number| json!({ "key": site, "value": { "site": site, "user": "<redacted>", "number": number } });
    assert_eq!(rows(on(&store), "sites.last", None), [last("site 0", 998), last("site 1", 999)]);
    assert_eq!(rows(on(&store), "sites.wrapped", None), rows(on(&store), "sites.last", None));
    let site = || Some(json!("site 1"));
    assert_eq!(rows(on(&store).start_from("early"), "sites.last", site()), [last("site 1", 49)]);
    let recent = Vec::from_iter((401..1_000).step_by(2));
    assert_eq!(rows(on(&store), "sites.recent", site())[0]["value"], json!(recent));
    let seen = BTreeMap::from_iter(recent.iter().map(|number| (number, ())));
    assert_eq!(rows(on(&store), "sites.seen", site())[0]["value"], json!(seen));
    assert_eq!(rows(on(&store), "numbers.next", None), [json!({ "task": 0, "value": 1_000 })]);
    let by_user = rows(on(&store), "users.last", Some(json!("secret 2")));
    assert_eq!(
        (&by_user[0]["key"], &by_user[0]["value"]["number"]),
        (&json!("<redacted>"), &json!(998))
    );

    let inspector = Inspector::new(on(&store)).unwrap();
    let [latest, early] = inspector.list().unwrap().try_into().unwrap();
    assert_eq!((&latest.savepoint, early.savepoint.as_deref()), (&None, Some("early")));
    assert!(
        latest.number > early.number && latest.written >= early.written && early.written.is_some()
    );
    for state in &latest.states {
        let all = json!(rows(on(&store), &state.name, None)).to_string();
        assert!(all.len() > 2 && !all.contains("secret"), "{}: {all}", state.name);
    }
    let error = inspector.dump("sites.lost", None, drop).unwrap_err();
    assert_mentions(error, &["no state `sites.lost`", "`sites.last`"]);
    assert_eq!(store.files(), files);
    assert_mentions(
        Inspector::new(on(&MemoryStore::new())).unwrap().list().unwrap_err(),
        &["no checkpoint"],
    );
}

#[test]
fn values_look_as_they_do_in_json_elsewhere() {
    #[tuple]
    enum Shape {
        Dot,
        Line(u8),
        Box { sides: (i8, char) },
    }
    #[track_caller]
    fn shown<T: Tuple>(value: &T) -> Value {
        let mut bytes = Vec::new();
        codec::encode(value, &mut bytes).unwrap();
        let mut rest = &bytes[..];
        let shown = schema_of::<T>().to_json(&mut rest).unwrap();
        assert!(
            rest.is_empty() && schema_of::<T>().to_json(&mut &bytes[..bytes.len() - 1]).is_err()
        );
        shown
    }
    let shapes = vec![Shape::Dot, Shape::Line(200), Shape::Box { sides: (-1, 'é') }];
    let address: IpAddr = "::1".parse().unwrap();
    let typed = (shapes, Timestamp::from_millis(-1_500), address, BTreeMap::from([(-3_i64, 0.25)]));
    assert_eq!(shown(&typed), json!(typed));
    assert_eq!(shown(&Serde(typed.clone())), json!(typed));
    let odd = (0.1_f32, f64::NAN, u128::MAX, BTreeMap::from([((1_u8, 2_u8), ())]));
    assert_eq!(shown(&odd), json!([0.1, "NaN", u128::MAX.to_string(), [[[1, 2], null]]]));
}

#[derive(Clone)]
struct Adds<V>(Log<V>);

#[bolt]
impl<V: Tuple + Default> Adds<V> {
    fn prepare(&mut self) {
        self.0.push(V::default());
    }

    fn execute(&mut self, _: u64, total: &mut State<u64, V>) {
        total.or_default();
    }
}

fn adding<V: Tuple + Default>(prepared: &Log<V>) -> Topology {
    topology! {
        spout numbers = Counting::below(u64::MAX).paced(10, ms(10));
        bolt first(executors = 2) = Adds(prepared.clone());
        bolt second = Adds(prepared.clone());
        numbers => first by fields(self);
        numbers => second by fields(self);
    }
}

fn rehearse<V: Tuple + Default>(checkpoints: Checkpoints) -> Rehearsal {
    let (config, prepared) = (Config::default().checkpoints(checkpoints), Log::<V>::new());
    let rehearsal = LocalCluster::new().rehearse("adding", config, adding(&prepared)).unwrap();
    assert!(prepared.is_empty());
    rehearsal
}

#[test]
fn a_rehearsal_says_what_a_start_would_do_and_leaves_the_running_build_alone() {
    let store = MemoryStore::new();
    assert_mentions(&rehearse::<u32>(on(&store)).refusals[0], &["no checkpoint"]);
    let run = simulate(Config::default().checkpoints(on(&store)), adding::<u32>(&Log::new()));
    run.advance(secs(1));
    let files = store.files();

    let same = rehearse::<u32>(on(&store));
    assert!(same.changes.is_empty() && same.refusals.is_empty(), "{same:?}");
    let wider = rehearse::<u64>(on(&store));
    assert!(wider.refusals.is_empty() && wider.changes.len() == 2, "{wider:?}");
    assert_mentions(&wider.changes[0], &["`first.total`", "widens from u32 to u64"]);
    let [first, second] = rehearse::<String>(on(&store)).refusals.try_into().unwrap();
    assert_mentions(format!("{first} {second}"), &["`first`", "`second`", "u32", "String"]);
    let discarding = rehearse::<String>(on(&store).discard("first").discard("second.totl"));
    assert_mentions(
        discarding.changes.join("\n"),
        &["`first.total` is discarded", "\"second.totl\")` names nothing"],
    );
    assert_eq!(discarding.refusals.len(), 1);
    assert_mentions(
        &rehearse::<u32>(on(&store).start_from("a")).refusals[0],
        &["no savepoint `a`"],
    );
    let config = Config::default().checkpoints(on(&store));
    let other = LocalCluster::new().rehearse("sums", config, Sums::below(1).1).unwrap();
    assert!(matches!(other.refusals[..], [RunError::UnclaimedState { .. }]), "{other:?}");

    assert_eq!(store.files(), files);
    run.advance(secs(1));
    assert!(run.kill(secs(5)).unwrap().drained);
}
