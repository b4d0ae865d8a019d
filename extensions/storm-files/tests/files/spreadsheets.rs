//! CSV gives the same tuples however it was saved, or an error that names the line and the cause.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use storm_files::{CsvSink, FileSpout, Input};
use storm_local::Reliable;
use storm_macros::{topology, tuple};

use crate::support::*;

#[tuple]
#[derive(PartialEq)]
struct Sale {
    id: u32,
    item: String,
    unit_price: Option<f64>,
    paid: bool,
}

const SALES: &str = "id,item,unit_price,paid\n1,thé,2.5,true\n2,\"a \"\"b\"\",\nc\",,false\n";

fn sales() -> Vec<Sale> {
    let sale = |id, item: &str, unit_price, paid| Sale { id, item: item.into(), unit_price, paid };
    vec![sale(1, "thé", Some(2.5), true), sale(2, "a \"b\",\nc", None, false)]
}

/// `SALES` with another delimiter and row ending. Excel leaves the breaks within cells as LF.
fn saved(delimiter: &str, ending: &str) -> String {
    let kept = SALES.replace(",\nc", "\0");
    kept.replace(',', delimiter).replace('\n', ending).replace('\0', ",\nc")
}

#[test]
fn rows_are_the_same_however_they_were_saved() {
    let folder = Folder::new();
    for bytes in [
        SALES.into(),
        SALES.trim_end().into(),
        format!("\u{feff}{}", saved(",", "\r\n")).into(),
        saved(",", "\r").into(),
        saved(";", "\r\n").into(),
        saved("|", "\n").into(),
        format!("sep=:\r\n{}", saved(":", "\r\n")).into(),
        format!("\u{feff}\"sep=;\"\n{}", saved(";", "\n")).into(),
        format!(";;;\r\n\r\n{}", saved(";", "\r\n;;;\r\n\r\n\"\";\"\"\r\n")).into(),
        saved(",", ",,\n").into(),
        utf16(&saved("\t", "\r\n"), u16::to_le_bytes),
        gzip(SALES),
        SALES.replace("id,item,unit_price", "\"ID\", Item ,Unit Price").into(),
        SALES.replace("true", "TRUE").replace("false", "FALSE").replace("2.5", " 2.5 ").into(),
        SALES.replace("\n2,", "\n\u{feff}id,item,unit_price,paid\n2,").into(),
        "paid,note,item,id,unit_price\n1,5\" disk,thé,1,2.5\n0,,\"a \"\"b\"\",\nc\",2,".into(),
    ] {
        let read = read(FileSpout::<Sale>::csv([folder.write("sales.csv", &bytes)]));
        assert_eq!(read.unwrap(), sales(), "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_bad_row_is_named_by_file_line_field_and_cause() {
    let folder = Folder::new();
    for (bad, cause) in [
        (&b"x,a,1,true"[..], "`Sale`: in `id`, \"x\" is no `u32`: invalid digit"),
        (b",a,1,true", "in `id`, the cell is empty"),
        (b"3,a,\"1,5\",true", "in `unit_price`, \"1,5\" is no `f64`: write it as `1234.5`, or use"),
        (b"3,a,1,yes", "in `paid`, \"yes\" is no `bool`"),
        (b"3,a,1", "has 3 cells, and the header has 4"),
        (b"3,a,b,1,true", "has 5 cells, and the header has 4"),
        (b"3,a,1,true,x", "has 5 cells"),
        (b"3,\"a,1,true\n4,b,1,true", "a quote is not closed"),
        (b"3,\"a,1,true\n4,\"b\",1,true", "text follows a closing quote"),
        (b"3,caf\xe9,1,true", "is not valid UTF-8"),
    ] {
        let path = folder.write("sales.csv", [SALES.as_bytes(), bad].concat());
        let (good, letters) = read_with_letters(FileSpout::<Sale>::csv([path]));
        assert_eq!((good, letters.len(), letters[0].tuple.number), (sales(), 1, 5));
        assert_mentions(&letters[0].cause, &["sales.csv`: line 5 ", cause]);
    }
}

#[test]
fn a_header_that_does_not_fit_is_named() {
    for (text, cause) in [
        ("1,a,1,true", "line 1 comes before any header; begin the file with a row that names"),
        ("Sales of May,,,\nid,item,paid\n1,a,true", "line 1 comes before any header"),
        (
            "id,thing,paid\n1,a,true",
            "line 2 is not a valid `Sale`: the header has no column `item`",
        ),
        ("id,item,item,paid\n1,a,b,true", "two columns for `item`"),
    ] {
        assert_mentions(read(FileSpout::<Sale>::csv([Input::Text(text)])).unwrap_err(), &[cause]);
    }
    let error = read(FileSpout::<(u8, u8)>::csv([Input::Text("1,2\n3,4")])).unwrap_err();
    assert_mentions(error, &["use a struct with named fields"]);
}

#[test]
fn a_title_is_a_dead_letter_and_the_table_below_it_is_read() {
    let folder = Folder::new();
    let path = folder.write("sales.csv", format!("Sales of May,,,\n\n{SALES}"));
    let (good, letters) = read_with_letters(FileSpout::<Sale>::csv([path]));
    assert_eq!((good, letters.len(), &*letters[0].tuple.text), (sales(), 1, "Sales of May,,,"));
}

#[test]
fn a_decimal_comma_is_read_on_request_and_a_point_is_then_refused() {
    let prices = |text| read(FileSpout::<Sale>::csv([Input::Text(text)]).decimal_comma());
    assert_eq!(prices("id;item;unit_price;paid\n1;thé;2,5;1").unwrap(), sales()[..1]);
    assert_mentions(prices("id;item;unit_price;paid\n1;a;1.250;1").unwrap_err(), &["\"1.250\""]);
}

#[test]
fn serde_types_and_attributes_are_honoured() {
    #[tuple]
    #[derive(PartialEq)]
    enum Size {
        Small,
    }
    #[tuple]
    #[derive(PartialEq)]
    struct Shirt {
        #[serde(rename = "Größe")]
        size: Size,
        #[serde(default)]
        stock: u8,
        from: std::net::IpAddr,
        code: serde_json::Value,
    }
    let shirts = |text| read(FileSpout::<Shirt>::csv([Input::Text(text)]));
    let shirt = |code| Shirt { size: Size::Small, stock: 0, from: [10, 0, 0, 1].into(), code };
    let read_shirts = shirts("GRÖßE,from,code\nSmall,10.0.0.1,007\nSmall,10.0.0.1,7").unwrap();
    assert_eq!(read_shirts, [shirt("007".into()), shirt(7.into())]);
    assert_mentions(shirts("Größe,from,code\nHuge,::1,1").unwrap_err(), &["in `Größe`", "`Huge`"]);
    assert_mentions(
        shirts("Größe,from,code\nSmall,x,1").unwrap_err(),
        &["in `from`", "IP address"],
    );

    let maps = read(FileSpout::<BTreeMap<String, u8>>::csv([Input::Text("a;b\n1;2")])).unwrap();
    assert_eq!(maps, [BTreeMap::from([("a".into(), 1), ("b".into(), 2)])]);
}

#[test]
fn a_redacted_value_is_not_quoted_in_whatever_column_it_is() {
    #[tuple]
    struct Login {
        id: u8,
        #[redact]
        pin: u32,
    }
    for text in ["id,pin\n1,hunter2", "id,pin\nhunter2,1", "1,hunter2", "id,pin\n1,\"hunter2"] {
        let error = read(FileSpout::<Login>::csv([Input::Text(text)])).unwrap_err().to_string();
        assert!(error.contains("line ") && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn what_the_sink_writes_is_read_back() {
    #[tuple]
    #[derive(PartialEq)]
    struct Basket {
        code: String,
        at: jiff::Timestamp,
        sales: Vec<Sale>,
        tip: Option<f64>,
    }
    let basket =
        |code: &str, sales, tip| Basket { code: code.into(), at: jiff::Timestamp::MAX, sales, tip };
    let baskets = vec![basket("007", sales(), None), basket("=\"\r\n", vec![], Some(0.1 + 0.2))];
    let folder = Folder::new();
    run(topology! {
        spout baskets = Reliable::iter(baskets.clone());
        bolt store = CsvSink::new(folder.path("out.csv")).verbatim().delimiter(b';').byte_order_mark();
        baskets => store by global;
    })
    .unwrap();
    assert_eq!(read(FileSpout::<Basket>::csv([folder.path("out.csv")])).unwrap(), baskets);
}

#[test]
fn a_sheet_that_is_dropped_in_a_followed_folder_is_read_to_its_end() {
    let folder = Folder::new();
    let mut spout = harness(FileSpout::<Sale>::csv([folder.path("*.csv")]).follow());
    folder.write("may.csv", SALES.trim_end());
    assert_eq!(drain_for_long(&mut spout), sales());
}

#[tuple]
#[derive(PartialEq)]
struct Pair {
    left: String,
    right: String,
}

proptest! {
    #![proptest_config(seeded(100))]

    /// The file arrives in pieces, and the spout may be restarted after any of them.
    #[test]
    fn what_the_csv_crate_writes_is_read_back(
        cells in vec([(); 2].map(|()| vec(select(&["a", "語", " ", "\"", ",", ";", "\n", "\r\n"][..]), 0..5)), 0..6),
        delimiter in select(&b",;\t"[..]),
        (quotes_all, has_returns, is_utf16) in any::<(bool, bool, bool)>(),
        (write_size, restart_period) in (1..20_usize, 1..9_usize),
    ) {
        let pair = |[left, right]: &[Vec<&str>; 2]| Pair { left: left.concat(), right: right.concat() };
        let mut pairs = Vec::from_iter(cells.iter().map(pair));
        let mut writer = csv::WriterBuilder::new()
            .delimiter(delimiter)
            .quote_style(if quotes_all { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary })
            .terminator(if has_returns { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') })
            .from_writer(Vec::new());
        pairs.iter().for_each(|pair| writer.serialize(pair).unwrap());
        let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
        let bytes = if is_utf16 { utf16(&text, u16::to_be_bytes) } else { text.into() };

        let (folder, mut read) = (Folder::new(), Vec::new());
        let spout = FileSpout::<Pair>::csv([folder.write("pairs", "")]).follow().resume_from(folder.path("p"));
        let mut running = harness(spout.clone());
        for (at, bytes) in bytes.chunks(write_size).enumerate() {
            folder.append("pairs", bytes);
            if at % (4 * restart_period) == restart_period {
                running.close().unwrap();
                running = harness(spout.clone());
            }
            read.extend(drain(&mut running));
        }
        pairs.retain(|Pair { left, right }| !format!("{left}{right}").trim_matches(' ').is_empty());
        prop_assert_eq!(read, pairs);
    }
}
