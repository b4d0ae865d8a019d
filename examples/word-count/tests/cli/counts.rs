//! Text is counted exactly, however it is saved and however the topology is run.

use std::io::Write;

use crate::support::{Run, count, count_files, sequential_counts, utf16, word_count};

#[test]
fn with_no_argument_it_counts_the_built_in_sentences() {
    let run = count_files(&[""; 0], &[]);
    assert!(run.counts().contains("\nthe : 4\n"));
    assert_eq!(run.figure("lines"), 5);
}

#[test]
fn a_dash_is_standard_input() {
    let mut child = word_count(&["-"]).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"b a b\n").unwrap();
    assert_eq!(Run::of(child).counts(), "a : 1\nb : 2\n");
}

#[test]
fn words_are_split_at_unicode_whitespace_and_kept_as_they_are_in_byte_order() {
    let run = count("é\u{a0}the\u{3000}The\tthe,\u{2028}\u{fffd} the\n");
    assert_eq!(run.counts(), "The : 1\nthe : 2\nthe, : 1\né : 1\n\u{fffd} : 1\n");
}

#[test]
fn standard_error_has_only_the_summary_when_it_is_no_terminal() {
    let run = count("a b\n\nc\n");
    assert!(run.stderr.starts_with("3 lines, 3 words, 3 acked, 0 failed in "), "{}", run.stderr);
    assert!(run.stderr.ends_with(" words/s)\n"), "{}", run.stderr);
}

#[test]
fn an_empty_file_has_no_lines() {
    for run in [count(""), count("\u{feff}")] {
        assert_eq!((run.counts(), run.figure("lines")), ("", 0));
    }
}

#[test]
fn line_endings_and_encodings_change_nothing() {
    let marked = "\u{feff}a 🌩\r\n\r\na\r\n";
    let files = [
        "a 🌩\n\na".into(),
        "a 🌩\r\n\r\na\r\n".into(),
        marked.into(),
        utf16(marked, u16::to_le_bytes),
        utf16(marked, u16::to_be_bytes),
    ];
    for run in files.map(count) {
        assert_eq!((run.counts(), run.figure("lines")), ("a : 2\n🌩 : 1\n", 3));
    }
}

#[test]
fn each_file_has_its_own_words_and_encoding() {
    let files = ["a b".into(), utf16("\u{feff}b a", u16::to_le_bytes), "\u{feff}a".into()];
    let run = count_files(&files, &[]);
    assert_eq!((run.counts(), run.figure("lines")), ("a : 3\nb : 2\n", 3));
}

#[test]
fn counts_are_exact_at_any_parallelism_with_and_without_acking() {
    let text: String = (0..20_000).map(|n| format!("{} {} all\n", n % 7, n % 4_999)).collect();
    for tasks in ["1", "2", "7", "64"] {
        for args in [&["--parallelism", tasks][..], &["--parallelism", tasks, "--no-acking"]] {
            let run = count_files(&[&text], args);
            assert!(run.counts() == sequential_counts(&text), "{args:?}");
            assert_eq!((run.figure("acked"), run.figure("failed")), (20_000, 0), "{args:?}");
        }
    }
}

#[test]
fn a_long_line_is_one_line() {
    let run = count("größer\u{2003}als ".repeat(200_000));
    assert_eq!((run.counts(), run.figure("lines")), ("als : 200000\ngrößer : 200000\n", 1));
}

#[test]
fn a_giant_word_is_one_word() {
    let word = "語".repeat(1_000_000);
    assert!(count(format!("a {word} a")).counts() == format!("a : 2\n{word} : 1\n"));
}
