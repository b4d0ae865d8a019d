//! Streams, groupings and keys.

use std::collections::BTreeSet;

use storm_core::prelude::*;
use storm_macros::{bolt, topology, tuple};

use crate::support::{Collect, Emit, run};

#[tuple(key)]
enum Region {
    Anywhere,
    Named(String),
}

#[tuple]
struct Visit {
    user: String,
    path: Vec<Option<String>>,
    region: Region,
}

#[tuple]
struct Click(CompactString, Vec<Option<CompactString>>, Region);

#[derive(Clone)]
struct Meet(Collect<(String, usize)>);

#[bolt]
impl Meet {
    #[input]
    fn visit(&mut self, visit: Visit, ctx: &Context) {
        self.0.push((visit.user, ctx.task_index()));
    }

    #[input]
    fn click(&mut self, click: Click, ctx: &Context) {
        self.0.push((click.0.into(), ctx.task_index()));
    }
}

#[test]
fn equal_keys_meet_whatever_their_string_type() {
    let users = || (0..20).map(|number| format!("user {number}"));
    let region =
        |user: &str| if user.len() > 6 { Region::Named(user.into()) } else { Region::Anywhere };
    let visit =
        |user: String| Visit { path: vec![None, Some(user.clone())], region: region(&user), user };
    let click =
        |user: String| Click((&user).into(), vec![None, Some((&user).into())], region(&user));
    let places = Collect::new();
    run(topology! {
        spout visits = Emit::new(users().map(visit));
        spout clicks = Emit::new(users().map(click));
        bolt meet(tasks = 8) = Meet(places.clone());

        visits => meet by fields(user, path, region,);
        clicks => meet by fields(0, 1, 2);
    });
    let places = places.take();
    assert_eq!((places.len(), BTreeSet::from_iter(&places).len()), (40, 20));
}

#[test]
fn every_grouping_has_its_name() {
    #[derive(Clone)]
    struct Last(usize);

    impl<T: Tuple> Grouping<T> for Last {
        fn choose(&mut self, _: &T, chosen: &mut Chosen) {
            chosen.add(self.0);
        }
    }

    let tasks = 2;
    let topology = topology! {
        spout visits = Emit::<Visit>::new([]);
        bolt a = Collect::new();
        bolt b = Collect::new();
        bolt c = Collect::new();
        bolt d = Collect::new();
        bolt e = Collect::new();
        bolt f = Collect::new();
        bolt g = Collect::new();
        bolt h(executors = tasks - 1, tasks = tasks,) = Collect::new();

        visits => a by shuffle;
        visits => b by local_or_shuffle;
        visits => c by fields(user);
        visits => d by partial_key(user);
        visits => e by all;
        visits => f by global;
        visits => g by none;
        visits => h by custom(Last(tasks - 1));
    };
    let names: Vec<_> = topology.graph().edges.iter().map(|edge| edge.grouping.name).collect();
    let built_in =
        ["shuffle", "local_or_shuffle", "fields", "partial_key", "all", "global", "none"];
    assert_eq!(names[..7], built_in);
    assert!(names[7].ends_with("::Last"));
}

#[test]
fn feedback_closes_a_cycle_over_a_named_stream() {
    #[derive(Clone)]
    struct Halve;

    #[bolt]
    impl Halve {
        fn execute(&mut self, input: u8, odd: &mut Out<u8>, again: &mut Out<u8>) {
            if input.is_multiple_of(2) { again.emit(input / 2) } else { odd.emit(input) }
        }
    }

    let seen = Collect::new();
    run(topology! {
        spout numbers = Emit::new([40, 12]);
        bolt halve(executors = 2) = Halve;
        bolt sink = seen.clone();

        numbers => halve by shuffle;
        feedback halve.again => halve by shuffle;
        halve => sink by global;
    });
    assert_eq!(seen.sorted(), [3, 5]);
}
