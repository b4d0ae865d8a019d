//! The CSV sink writes one header, typed cells, and text that stays text.

use std::collections::BTreeMap;
use std::time::Duration;

use proptest::prelude::*;
use storm_core::Tuple;
use storm_files::CsvSink;
use storm_local::testkit::BoltHarness;
use storm_local::{Reliable, RunError};
use storm_macros::{topology, tuple};

use crate::support::*;

fn order(id: u64, item: &str) -> Order {
    Order { id, item: item.into() }
}

/// Returns why tuples have failed.
fn write<T: Tuple>(sink: CsvSink<T>, tuples: impl IntoIterator<Item = T>) -> Vec<String> {
    let mut sink = BoltHarness::of(sink).input::<T>("in").start();
    tuples.into_iter().for_each(|tuple| _ = sink.feed(tuple));
    sink.finish().unwrap();
    sink.failed().iter().map(|(_, why)| why.to_string()).collect()
}

fn csv_of<T: Tuple>(tuples: impl IntoIterator<Item = T>) -> String {
    let folder = Folder::new();
    assert!(write(CsvSink::new(folder.path("out")), tuples).is_empty());
    folder.read("out")
}

fn read_orders(folder: &Folder) -> Vec<Order> {
    csv::Reader::from_path(folder.path("out")).unwrap().deserialize().map(Result::unwrap).collect()
}

#[test]
fn the_columns_are_the_fields_as_serde_names_them() {
    #[tuple]
    enum Size {
        Small,
        Custom(u8),
    }
    #[tuple]
    #[serde(rename_all = "camelCase")]
    struct Row {
        unit_price: f64,
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<String>,
        size: Size,
        tags: Vec<String>,
        paid: Option<bool>,
    }
    let row = |note: Option<&str>, size, paid| Row {
        unit_price: -0.1,
        note: note.map(Into::into),
        size,
        tags: vec!["a".into()],
        paid,
    };
    assert_eq!(
        csv_of([row(None, Size::Small, None), row(Some(""), Size::Custom(3), Some(true))]),
        "unitPrice,note,size,tags,paid\n\
         -0.1,,Small,\"[\"\"a\"\"]\",\n\
         -0.1,\"\",\"{\"\"Custom\"\":3}\",\"[\"\"a\"\"]\",true\n"
    );

    #[tuple]
    struct Flat {
        shop: char,
        #[serde(flatten)]
        order: Order,
    }
    assert_eq!(csv_of([Flat { shop: 'é', order: order(1, "tea") }]), "shop,id,item\né,1,tea\n");
    assert_eq!(csv_of([("of".to_owned(), 2_u8)]), "of,2\n");
    assert_eq!(csv_of([Some(1_u8), None]), "1\n\"\"\n");
}

#[test]
fn text_is_never_a_formula_unless_it_is_wanted_verbatim() {
    for (text, cell) in [
        ("=1+1", "\"'=1+1\""),
        (" =A1", "\"' =A1\""),
        ("+4930123", "\"'+4930123\""),
        ("-2+3", "\"'-2+3\""),
        ("-inf", "\"'-inf\""),
        ("@SUM(A1)", "\"'@SUM(A1)\""),
        ("\t=A1", "\"'\t=A1\""),
        ("a;=A1", "\"a;=A1\""),
        ("-2.50", "\"-2.50\""),
        ("007", "\"007\""),
        ("a=b", "a=b"),
    ] {
        assert_eq!(csv_of([order(1, text)]), format!("id,item\n1,{cell}\n"));
    }
    let folder = Folder::new();
    let sink = CsvSink::new(folder.path("out")).verbatim().delimiter(b'|').byte_order_mark();
    write(sink.clone(), [order(1, "=1,5")]);
    write(sink, [order(2, "a|b")]);
    assert_eq!(folder.read("out"), "\u{feff}id|item\n1|\"=1,5\"\n2|\"a|b\"\n");
}

#[test]
fn a_tuple_that_is_no_row_of_the_file_fails_alone() {
    let folder = Folder::new();
    let rows = [("a", 1.0), ("b", 2.0), ("a", f64::INFINITY), ("a", 4.0)];
    let rows = rows.map(|(name, value)| BTreeMap::from([(name.to_owned(), value)]));
    let failures = write(CsvSink::new(folder.path("out")), rows);
    assert_eq!((folder.read("out"), failures.len()), ("a\n1.0\n4.0\n".to_owned(), 2));
    assert_mentions(failures.concat(), &["other columns", "in `a`, infinity"]);
}

#[test]
fn a_file_that_a_spreadsheet_has_saved_is_carried_on() {
    let folder = Folder::new();
    let saved = "\u{feff}\"id\",\"item\"\r\n1,5\" disk\r\n\r\n";
    folder.write("out", saved);
    write(CsvSink::new(folder.path("out")), [order(2, "tea")]);
    assert_eq!(folder.read("out"), format!("{saved}2,tea\n"));
}

#[test]
fn a_file_with_other_columns_ends_the_run_untouched() {
    let folder = Folder::new();
    let path = folder.write("out", "item,id\ntea,1");
    let error = run(topology! {
        spout orders = Reliable::iter([order(2, "jam")]);
        bolt store = CsvSink::new(path);
        orders => store by shuffle;
    });
    let error = error.unwrap_err();
    assert!(matches!(error, RunError::Task { .. }), "{error}");
    assert_mentions(error, &["header, `id,item`", "move the file"]);
    assert_eq!(folder.read("out"), "item,id\ntea,1");
}

#[test]
#[should_panic = "`.` cannot be a delimiter"]
fn a_delimiter_that_numbers_have_is_refused() {
    write(CsvSink::<u8>::new(Folder::new().path("out")).delimiter(b'.'), []);
}

#[test]
fn a_row_that_is_torn_at_any_byte_is_set_aside() {
    let (whole, row) = ("id,item\n1,\"a\nb\"\n", "22,\"c\n\"\"d\"\"\n\"\n");
    let text = format!("{whole}{row}");
    for length in (0..8).chain(whole.len()..text.len()) {
        let folder = Folder::new();
        folder.write("out", &text[..length]);
        write(CsvSink::new(folder.path("out")), [order(3, "e")]);
        let kept = if length < whole.len() { "" } else { whole };
        let before = if kept.is_empty() { "id,item\n" } else { kept };
        assert_eq!(folder.read("out"), format!("{before}3,e\n"), "{length}");
        if length > kept.len() {
            assert_eq!(folder.read(".out.torn"), format!("{}\n", &text[kept.len()..length]));
        }
    }
}

#[test]
fn another_process_can_tear_a_row_or_rotate_the_file() {
    let folder = Folder::new();
    let sink = CsvSink::new(folder.path("out")).batch(1, Duration::ZERO);
    let mut sink = BoltHarness::of(sink).input::<Order>("in").start();
    sink.feed(order(1, "a"));
    folder.append("out", "2,b\n3,\"c\n");
    sink.feed(order(4, "d"));
    folder.rename("out", "old");
    sink.feed(order(5, "e"));
    assert_eq!(folder.read("old"), "id,item\n1,a\n2,b\n4,d\n");
    assert_eq!(folder.read("out"), "id,item\n5,e\n");
}

#[test]
fn tasks_that_share_a_file_write_one_header() {
    let folder = Folder::new();
    let orders = Vec::from_iter((0..2_000).map(|id| order(id, "two\nlines")));
    let topology = topology! {
        spout orders = Reliable::iter(orders.clone());
        bolt store(executors = 4) = CsvSink::new(folder.path("out")).batch(100, FOREVER);
        orders => store by shuffle;
    };
    run(topology).unwrap();
    let mut stored = read_orders(&folder);
    stored.sort_by_key(|order| order.id);
    assert!(stored == orders);
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn another_reader_gets_any_text_back(items in prop::collection::vec("[-=a1é,;\"\r\n\t ]{0,6}", 1..20)) {
        let folder = Folder::new();
        let orders = Vec::from_iter(items.iter().map(|item| order(1, item)));
        write(CsvSink::new(folder.path("out")).verbatim(), orders.clone());
        prop_assert_eq!(read_orders(&folder), orders);
    }
}
