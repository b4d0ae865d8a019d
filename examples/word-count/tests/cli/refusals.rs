//! Bad input gives an error that names it, and no counts.

use crate::support::{Run, count, count_files, utf16, word_count};

#[test]
fn a_missing_file_is_named() {
    count_files(&["a"], &["missing.txt"]).assert_refused("cannot read `missing.txt`");
}

#[test]
fn a_folder_is_named() {
    count_files(&["a"], &["."]).assert_refused("`.`: it is a folder");
}

#[test]
fn names_are_checked_before_anything_is_read() {
    let mut child = word_count(&["-", "missing.txt"]).spawn().unwrap();
    let _never_ends = child.stdin.take();
    Run::of(child).assert_refused("missing.txt");
}

#[test]
fn malformed_utf8_is_placed_by_file_and_line() {
    let latin1 = ["good\n".repeat(50_000).as_bytes(), b"caf\xe9 au lait\n"].concat();
    count_files(&[b"good\n".to_vec(), latin1], &[])
        .assert_refused("error: cannot read `1.txt`: line 50001 is not valid UTF-8");
}

#[test]
fn a_file_may_not_end_inside_a_character() {
    count(b"caf\xc3").assert_refused("`0.txt`: line 1 is not valid UTF-8");
    count(b"\xff\xfea\0b").assert_refused("`0.txt`: line 1 is not valid UTF-16LE");
}

#[test]
fn an_unpaired_surrogate_is_refused() {
    count(b"\xfe\xff\0\n\xd8\x00\0a").assert_refused("line 2 is not valid UTF-16BE");
}

#[test]
fn utf16_without_its_mark_is_refused() {
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        count(utf16("a café\n", to_bytes)).assert_refused("UTF-16 without a byte order mark");
    }
}

#[test]
fn parallelism_must_be_sensible() {
    for tasks in ["0", "-1", "1.5", "many", "1000000", "99999999999999999999999"] {
        count_files(&["a"], &["--parallelism", tasks]).assert_refused("a whole number from 1 to");
    }
}
