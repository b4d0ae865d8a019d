//! What `#[tuple]` can go on.

use std::collections::{BTreeMap, HashSet};

use storm_core::prelude::*;
use storm_macros::{topology, tuple};

use crate::support::{Collect, Emit, run};

fn assert_travels<T: Tuple + PartialEq>(tuple: T) {
    let seen = Collect::new();
    run(topology! {
        spout source = Emit::new([tuple.clone()]);
        bolt sink(executors = 2) = seen.clone();
        source => sink by all;
    });
    assert_eq!(seen.take(), [tuple.clone(), tuple]);
}

fn names<T: Tuple>() -> Vec<&'static str> {
    T::FIELDS.iter().map(|field| field.name).collect()
}

#[test]
fn the_users_derives_may_repeat_ours_below() {
    #[tuple]
    #[derive(Clone, Copy, std::fmt::Debug, Default, PartialEq, Eq, Hash)]
    struct Point {
        x: i32,
    }

    assert_travels(Point::default());
    assert_eq!(HashSet::from([Point { x: 1 }; 2]).len(), 1);
}

#[test]
fn the_users_derives_may_repeat_ours_above() {
    #[derive(Clone, PartialEq)]
    #[tuple]
    struct Cloned(u8);

    #[derive(Debug)]
    /// A comment between them.
    #[derive(Clone, Copy, PartialEq)]
    #[tuple(key)]
    struct Shown(u8);

    assert_travels(Cloned(1));
    assert_travels(Shown(1));
}

#[test]
fn structs_and_enums_nest_without_serde() {
    #[tuple]
    #[derive(PartialEq)]
    enum Payment {
        Cash,
        Card(u16),
        Split { parts: Vec<Payment> },
    }

    #[tuple]
    #[derive(PartialEq)]
    struct Order {
        payment: Option<Box<Payment>>,
        prices: BTreeMap<String, f64>,
        #[serde(default)]
        size: (u8, [u8; 2]),
    }

    let parts = vec![Payment::Cash, Payment::Card(7)];
    let payment = Some(Box::new(Payment::Split { parts }));
    assert_travels(Order { payment, prices: [("tea".into(), 2.5)].into(), size: (1, [2, 3]) });
    assert_travels(Payment::Cash);
}

#[test]
fn fields_may_be_absent_unnamed_or_raw() {
    #[tuple]
    #[derive(PartialEq)]
    struct Ping;

    #[tuple]
    struct Pair(String, u8);

    #[tuple]
    struct Token {
        r#type: u8,
        #[cfg(any())]
        absent: u8,
    }

    assert_travels(Ping);
    assert!(names::<Ping>().is_empty());
    assert_eq!(names::<Pair>(), ["0", "1"]);
    assert_eq!(names::<Token>(), ["type"]);
    let shown = format!("{Ping:?} {:?} {:?}", Pair("a".into(), 1), Token { r#type: 2 });
    assert_eq!(shown, r#"Ping Pair("a", 1) Token { type: 2 }"#);
}

#[test]
fn a_tuple_may_be_generic() {
    #[tuple]
    #[derive(PartialEq)]
    struct Keyed<K: Ord, V = u8>
    where
        V: Copy,
    {
        key: K,
        values: Vec<V>,
    }

    assert_travels(Keyed { key: 'k', values: vec![1_u8] });
}

#[test]
fn a_redacted_field_travels_but_is_not_shown() {
    #[tuple]
    #[derive(Debug, PartialEq)]
    enum Secret {
        Pin(#[redact] u16),
        Login {
            user: char,
            #[redact]
            password: String,
        },
    }

    let login = Secret::Login { user: 'a', password: "hunter2".into() };
    assert_eq!(format!("{login:?}"), "Login { user: 'a', password: <redacted> }");
    assert_eq!(format!("{:?}", Secret::Pin(1234)), "Pin(<redacted>)");
    assert_travels(login);
}
