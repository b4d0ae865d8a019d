//! Streams, fields and types can be read at run time.

use storm_core::prelude::*;
use storm_core::topology::ComponentKind;
use storm_core::{AnyTuple, FieldSpec};
use storm_macros::{bolt, topology, tuple};

use crate::by_hand::Numbers;

#[tuple]
struct Login {
    user: String,
    scores: Vec<Option<f32>>,
    #[redact]
    pin: u16,
}

#[derive(Clone)]
struct Parse;

#[bolt]
impl Parse {
    fn execute(&mut self, _: u64, _logins: &mut Out<Login>) {}
    fn flush(&mut self, _notices: &mut Direct<String>, _logins: &mut Out<Login>) {}
}

#[derive(Clone)]
struct Audit;

#[bolt]
impl Audit {
    async fn execute(&self, _: Login) {}
}

fn logins() -> Topology {
    topology! {
        spout numbers = Numbers(0..0);
        bolt parse(executors = 2, tasks = 4) = Parse;
        bolt audit = Audit;

        numbers => parse by shuffle;
        parse => audit by fields(user, pin);
        parse.notices => _;
    }
}

#[test]
fn components_show_their_kind_type_and_parallelism() {
    let topology = logins();
    let [numbers, parse, audit] = &topology.graph().components[..] else { panic!("not three") };
    assert_eq!((&*numbers.name, numbers.kind), ("numbers", ComponentKind::Spout));
    assert!(parse.type_name.ends_with("::Parse"));
    assert_eq!((parse.options.executor_count(), parse.options.task_count()), (2, 4));
    assert_eq!((parse.is_async, audit.is_async), (false, true));
    assert!(audit.streams.is_empty());
}

#[test]
fn streams_show_their_tuples_fields() {
    let topology = logins();
    let parse = topology.graph().component("parse").unwrap();
    let [logins, notices] = &parse.streams[..] else { panic!("not two") };
    assert_eq!((logins.name, logins.direct, logins.discarded), ("logins", false, false));
    assert_eq!((notices.name, notices.direct, notices.discarded), ("notices", true, true));
    assert!(logins.tuple_type.ends_with("::Login"));
    let declared = [
        FieldSpec { name: "user", type_name: "String", redacted: false },
        FieldSpec { name: "scores", type_name: "Vec<Option<f32>>", redacted: false },
        FieldSpec { name: "pin", type_name: "u16", redacted: true },
    ];
    assert_eq!(logins.fields, declared);
    assert_eq!(notices.fields[0].name, "value");
}

#[test]
fn edges_show_their_stream_and_grouping() {
    let topology = logins();
    let graph = topology.graph();
    let edge = graph.inputs(graph.position("audit").unwrap()).next().unwrap();
    assert_eq!(graph.stream_of(edge).name, "logins");
    assert_eq!((edge.grouping.name, &edge.grouping.fields[..]), ("fields", &["user", "pin"][..]));
}

#[test]
fn fields_are_read_by_name_from_a_tuple_of_any_type() {
    let login: &dyn AnyTuple = &Login { user: "ada".into(), scores: Vec::new(), pin: 1234 };
    let user = login.named("user").unwrap();
    assert_eq!(user.get::<String>().unwrap(), "ada");
    assert_eq!(user.get::<u16>(), None);
    assert_eq!(user.key_hash(), Some(KeyHasher::hash("ada")));
    assert_eq!(login.named("scores").unwrap().key_hash(), None);
    assert_eq!(format!("{:?}", login.at(2).unwrap()), "<redacted>");
    assert!(login.named("absent").is_none() && login.at(3).is_none());
}
