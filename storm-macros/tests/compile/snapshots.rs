//! Each file under `mistakes/` makes one mistake, and has the compiler's answer beside it.
//!
//! To record new answers, run the tests with `TRYBUILD=overwrite`, and read the difference.

use std::fs;
use std::path::{Path, PathBuf};

const MISTAKES: &str = "tests/compile/mistakes";

/// Names from generated code, which mean nothing to a user.
const INTERNALS: [&str; 7] =
    ["macro_support", "Probe", "Accepts", "Node<", "Selector", "Checked", "trait bound"];

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

#[test]
fn each_mistake_gets_its_recorded_answer() {
    trybuild::TestCases::new().compile_fail(format!("{MISTAKES}/*/*.rs"));
}

#[test]
fn each_answer_is_one_error_in_the_users_file_and_terms() {
    let files = entries(Path::new(MISTAKES)).flat_map(|subject| entries(&subject));
    for program in files.filter(|file| file.extension().is_some_and(|end| end == "rs")) {
        let answer = fs::read_to_string(program.with_extension("stderr")).unwrap();
        let is_headline = |line: &&str| line.starts_with("error") || line.starts_with("warning");
        let headlines: Vec<_> = answer.lines().filter(is_headline).collect();
        let [headline] = headlines[..] else { panic!("{program:?} gets {headlines:#?}") };
        let place = answer.lines().nth(1).unwrap();

        assert!(headline.starts_with("error"), "{program:?} only gets a warning");
        assert!(!INTERNALS.iter().any(|name| headline.contains(name)), "{program:?}: {headline}");
        assert!(place.contains(program.file_name().unwrap().to_str().unwrap()), "{place}");
        assert!(!answer.contains("$RUST"), "the answer to {program:?} depends on rust-src");
    }
}
