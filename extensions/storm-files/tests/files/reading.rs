//! Lines are read exactly, however they were saved, and a bad one is named.

use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use storm_core::prelude::*;
use storm_files::{FileSpout, Input, Line};
use storm_local::testkit::{Simulator, SpoutHarness};
use storm_macros::{bolt, topology, tuple};

use crate::support::*;

fn order(id: u64) -> Order {
    Order { id, item: "thé".into() }
}

#[test]
fn json_lines_are_the_same_however_they_were_saved() {
    let (folder, [one, two]) =
        (Folder::new(), [1, 2].map(|id| format!(r#"{{"id":{id},"item":"thé"}}"#)));
    for bytes in [
        format!("{one}\n{two}\n").into(),
        format!("{one}\n{two}").into(),
        format!("\u{feff}{one}\r\n\r\n \t\r\n{two}\r\n\r\n").into(),
        utf16(&format!("{one}\r\n{two}"), u16::to_le_bytes),
    ] {
        let orders = read(FileSpout::<Order>::json_lines([folder.write("orders", bytes)]));
        assert_eq!(orders.unwrap(), [order(1), order(2)]);
    }
}

#[test]
fn a_bad_line_ends_the_run_and_is_named_by_file_and_number() {
    let folder = Folder::new();
    for (bad, cause) in [
        (&br#"{"id":"one"}"#[..], "`Order`: in `id`, invalid type: string \"one\", expected u64"),
        (br#"{"id":1}"#, "missing field `item`"),
        (b"{", "is not JSON"),
        (b"[{}, {}]", "one JSON array"),
        (b"{\"id\":1,\"item\":\"a\"}\r{}", "end in LF or CRLF"),
        (b"caf\xe9", "is not valid UTF-8"),
        (b"a\0", "has a NUL character"),
    ] {
        let path = folder.write("orders.jsonl", [b"\n\n", bad, b"\n"].concat());
        let error = read(FileSpout::<Order>::json_lines([path])).unwrap_err();
        assert_mentions(error, &["spout `file`", "orders.jsonl`: line 3 ", cause, "dead_letters"]);
    }
}

#[test]
fn a_redacted_value_is_not_quoted() {
    #[tuple]
    struct Login {
        #[redact]
        pin: u32,
    }
    let error = read(FileSpout::<Login>::json_lines([Input::Text(r#"{"pin":"hunter2"}"#)]));
    let error = error.unwrap_err().to_string();
    assert!(error.contains("line 1 is not a valid") && !error.contains("hunter2"), "{error}");
}

#[test]
fn bad_lines_are_dead_letters_and_the_rest_go_on() {
    let folder = Folder::new();
    let path = folder.write("numbers", b"1\ntwo\n\xff3\n4");
    let (numbers, letters) = read_with_letters(FileSpout::<u8>::json_lines([&path]));
    let file = path.display().to_string();
    let line =
        |number, text: &str, bytes| Line { file: file.clone(), number, text: text.into(), bytes };
    assert_eq!(numbers, [1, 4]);
    assert_eq!(
        Vec::from_iter(letters.into_iter().map(|it| it.tuple)),
        [line(2, "two", None), line(3, "?3", Some(b"\xff3".into()))]
    );
}

#[test]
fn a_long_line_in_another_encoding_is_kept_whole() {
    let (folder, line) = (Folder::new(), b"caf\xe9 au lait, ".repeat(20_000));
    let (_, letters) = read_with_letters(FileSpout::lines([folder.write("log", &line)]));
    assert!(letters.len() == 1 && letters[0].tuple.bytes == Some(line));
}

#[test]
fn lossy_decoding_replaces_what_does_not_decode_and_keeps_its_place() {
    let folder = Folder::new();
    folder.write("log", b"caf\xe9\nwhy?\n");
    assert_eq!(read(folder.resumable().lossy()).unwrap(), ["caf\u{fffd}", "why?"]);
    folder.append("log", b"\xe2\x82 3\n");
    assert_eq!(read(folder.resumable().lossy()).unwrap(), ["\u{fffd} 3"]);
    folder.append("log", b"\xe9a\0");
    assert_mentions(read(folder.resumable().lossy()).unwrap_err(), &["line 4 has a NUL"]);
}

#[test]
fn a_huge_or_endless_bad_line_is_one_short_letter() {
    let folder = Folder::new();
    for (byte, length, cause) in [(b'x', 65 << 20, "longer than 64 MiB"), (0, 1 << 20, "NUL")] {
        let path = folder.write("log", [b"a\n", &vec![byte; length][..], b"\nb\n\xff"].concat());
        let (lines, letters) = read_with_letters(FileSpout::lines([path]));
        assert_eq!(lines, ["a", "b"]);
        assert_eq!(Vec::from_iter(letters.iter().map(|it| it.tuple.number)), [2, 4]);
        assert!(letters[0].tuple.text.len() <= 128 << 10);
        assert_mentions(&letters[0].cause, &[cause]);
    }
}

#[test]
fn a_wrong_name_is_refused_before_anything_is_read() {
    let folder = Folder::new();
    let error = read(FileSpout::lines([folder.write("a", "a"), folder.path("b")])).unwrap_err();
    assert_mentions(error, &["in open: cannot read", "/b`"]);
    for spout in [FileSpout::lines([folder.path("*.log")]), folder.resumable()] {
        assert_mentions(read(spout).unwrap_err(), &["log`: no file has that name, or fits"]);
    }
    let error = read(FileSpout::lines([Input::Stdin]).follow()).unwrap_err();
    assert_mentions(error, &["standard input: only a file can be followed"]);
}

#[derive(Clone)]
struct Refuse;

#[bolt]
impl Refuse {
    fn execute(&mut self, line: String) -> Result<(), &'static str> {
        if line == "b" { Err("no bees") } else { Ok(()) }
    }
}

#[test]
fn a_line_that_always_fails_is_named_when_its_tries_are_used_up() {
    let folder = Folder::new();
    let topology = topology! {
        spout file = FileSpout::lines([folder.write("log", "a\nb\n")]).max_tries(4);
        bolt refuse = Refuse;
        file => refuse by shuffle;
    };
    let error = Simulator::new(0).start(Config::default(), topology).unwrap().wait().unwrap_err();
    assert_mentions(error, &["at line 2 of", "/log`", "try 4", "no bees"]);
}

#[test]
#[should_panic = "line 1 of the built-in text was not fully processed"]
fn a_spout_that_emits_once_ends_the_run_rather_than_replay() {
    let spout = FileSpout::lines([Input::Text("a")]).once();
    let mut spout = SpoutHarness::new(spout, Config::default());
    let line = spout.next_tuple().remove(0);
    spout.fail(line);
}

#[test]
fn tasks_divide_the_files_and_every_line_survives_faults() {
    let folder = Folder::new();
    let text = |file: u64| String::from_iter((0..50).map(|line| format!("{}\n", file * 50 + line)));
    let paths = Vec::from_iter((0..5).map(|file| folder.write(&file.to_string(), text(file))));
    for seed in 0..10 {
        let output = Log::<u64>::new();
        let topology = topology! {
            spout files(tasks = 3) = FileSpout::<u64>::json_lines(&paths);
            bolt output = output.clone();
            files => output by shuffle;
        };
        let simulator = Simulator::new(seed).fail("output", 0.1).lose("output", 0.02);
        let config = Config::default().message_timeout(Duration::from_secs(1));
        let report = simulator.start(config, topology).unwrap().wait().unwrap();
        let mut numbers = output.all();
        numbers.sort_unstable();
        assert_eq!(numbers, Vec::from_iter(0..250), "seed {seed}");
        assert_eq!(report.metrics["files"].total.counters["lines"], 250);
        assert!(report.failed > 0);
    }
}

#[test]
fn a_long_line_is_wrapped_between_words_into_small_pieces() {
    let (folder, line) = (Folder::new(), "naïve\u{3000}".repeat(20_000));
    let pieces = read(FileSpout::lines([folder.write("text", &line)]).wrap(100)).unwrap();
    assert!(pieces.iter().all(|piece| piece.len() < 116));
    assert!(pieces[1..].iter().all(|piece| piece.starts_with('\u{3000}')));
    assert!(pieces.concat() == line);
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn lines_do_not_depend_on_how_the_bytes_arrive(
        fragments in vec(select(&["a", "é", "語", "🌩", " ", "\n", "\r\n"][..]), 0..40),
        encoding in 0..4,
        write_size in 1..9_usize,
    ) {
        let (folder, text) = (Folder::new(), fragments.concat() + "\n");
        let bytes = match encoding {
            0 => text.clone().into(),
            1 => format!("\u{feff}{text}").into(),
            2 => utf16(&text, u16::to_le_bytes),
            _ => utf16(&text, u16::to_be_bytes),
        };
        let mut spout = harness(FileSpout::lines([folder.write("log", "")]).follow());
        let lines = bytes.chunks(write_size).flat_map(|bytes| {
            folder.append("log", bytes);
            drain(&mut spout)
        });
        prop_assert_eq!(Vec::from_iter(lines), Vec::from_iter(text.lines()));
    }

    #[test]
    fn bad_bytes_do_not_depend_on_how_they_arrive(
        lines in vec(vec(select(&b"a?\xe9\xf0\x9f\x8c\xa9\xef\xbf\xed\xa0"[..]), 1..8), 1..5),
        write_size in 1..5_usize,
    ) {
        let (folder, bytes) = (Folder::new(), [&lines.join(&b'\n')[..], b"\n"].concat());
        let mut spout = harness(FileSpout::lines([folder.write("log", "")]).lossy().follow());
        let lossy = bytes.chunks(write_size).flat_map(|bytes| {
            folder.append("log", bytes);
            drain(&mut spout)
        });
        let expected = Vec::from_iter(lines.iter().map(|line| String::from_utf8_lossy(line)));
        prop_assert_eq!(Vec::from_iter(lossy), expected);

        let (_, letters) = read_with_letters(FileSpout::lines([folder.path("log")]));
        let kept = Vec::from_iter(letters.into_iter().map(|letter| letter.tuple.bytes.unwrap()));
        prop_assert_eq!(kept, Vec::from_iter(lines.into_iter().filter(|it| str::from_utf8(it).is_err())));
    }

    #[test]
    fn a_letter_keeps_the_bytes_of_broken_utf16(
        units in vec(select(&[0x61_u16, 0xe9, 0xd83c, 0xdf29][..]), 0..8),
    ) {
        let line = Vec::from_iter(units.iter().chain(&[0xd83c]).flat_map(|unit| unit.to_le_bytes()));
        let (folder, bytes) = (Folder::new(), [b"\xff\xfe", &line[..], b"\n\0b\0"].concat());
        let (lines, letters) = read_with_letters(FileSpout::lines([folder.write("log", bytes)]));
        prop_assert_eq!((&*lines[0], &letters[0].tuple.bytes), ("b", &Some(line)));
    }
}
