//! The check finds each kind of breach in a small workspace.

use std::fs;

use layer_check::{Rules, breaches};

const LAYERED: Rules =
    Rules { folder: "a", layers: &[&["low"], &["high", "lib"]], ..Rules::DEFAULT };

/// Each file's path is that of a crate, then `/src/`, then its own.
fn check(rules: &[Rules], files: &[(&str, &str)]) -> Vec<String> {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let (file, folder) = (root.path().join(path), path.split_once("/src/").unwrap().0);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
        fs::write(root.path().join(folder).join("Cargo.toml"), "").unwrap();
    }
    breaches(root.path(), rules)
}

fn check_low(rules: Rules, low: &str) -> Vec<String> {
    let lib = "mod high; mod low; pub use high::Thing as Renamed; pub use high::*;";
    let files = [
        ("a/src/lib.rs", lib),
        ("a/src/low.rs", low),
        ("a/src/high/mod.rs", "mod inner; pub use inner::Thing;"),
        ("a/src/high/inner.rs", "use crate::low::Base; pub struct Thing;"),
    ];
    check(&[rules], &files)
}

#[test]
fn an_upward_import_is_found_however_it_is_written() {
    for (low, path) in [
        ("use crate::high::{inner::Thing as Other};", "crate::high::inner::Thing"),
        ("use crate::Renamed;", "crate::Renamed"),
        ("use super::Thing;", "super::Thing"),
        ("fn f() { use crate::high::Thing; }", "crate::high::Thing"),
        ("fn f(_: Vec<crate::Renamed>) {}", "crate::Renamed"),
        ("fn f() { println!(\"{}\", (super::Thing::new())) }", "super::Thing::new"),
        ("mod nested { type T = super::super::Renamed; }", "super::super::Renamed"),
        ("pub use crate::Thing; fn f(_: Thing) {}", "Thing"),
    ] {
        let breach =
            format!("a: low.rs imports `{path}` from high/inner.rs, which is in a higher layer");
        assert_eq!(check_low(LAYERED, low), [breach]);
    }
}

#[test]
fn docs_unit_tests_and_other_crates_are_no_imports() {
    let low = "use std::high; /** [`crate::Thing`] */ pub struct Base;
        #[cfg(test)] mod tests { use crate::Thing; }";
    assert_eq!(check_low(LAYERED, low), [""; 0]);
}

#[test]
fn an_exception_allows_an_import_and_must_be_needed() {
    let rules = Rules { exceptions: &[("low", "high/inner")], ..LAYERED };
    assert_eq!(check_low(rules, "use crate::Thing;"), [""; 0]);
    assert_eq!(check_low(rules, ""), ["a: `low` needs no exception for `high/inner`; remove it"]);
}

#[test]
fn rules_must_fit_the_files() {
    let rules = Rules { layers: &[&["high", "lib"]], ..LAYERED };
    assert_eq!(check_low(rules, ""), ["a: low.rs is in no layer; add it to one"]);
    assert_eq!(check(&[LAYERED], &[]), ["a: it has rules, but is not a crate"]);
}

#[test]
fn a_cycle_may_be_as_long_as_the_limit() {
    let files = [
        ("a/src/lib.rs", "mod x; mod y; mod z; mod leaf; pub use x::X;"),
        ("a/src/x.rs", "pub struct X(crate::y::Y, crate::leaf::Leaf);"),
        ("a/src/y.rs", "pub struct Y(super::z::Z);"),
        ("a/src/z.rs", "use crate::X; pub struct Z;"),
        ("a/src/leaf.rs", "pub struct Leaf;"),
    ];
    let limit = |largest_cycle| [Rules { folder: "a", largest_cycle, ..Rules::DEFAULT }];
    assert_eq!(check(&limit(3), &files), [""; 0]);
    let breach = "a: 3 files import one another in a circle, where 2 may:
  x.rs imports `crate::y::Y` from y.rs
  y.rs imports `super::z::Z` from z.rs
  z.rs imports `crate::X` from x.rs";
    assert_eq!(check(&limit(2), &files), [breach]);
}

#[test]
fn only_the_main_crates_may_name_hidden_items() {
    let core = "#[doc(hidden)] pub mod engine { pub struct Open; pub struct Batch; }
        pub use engine::Open; #[doc(hidden)] pub use serde; #[doc(hidden)] pub fn secret() {}";
    let user = "use my_core::{Open, engine::Batch}; pub use my_core::serde;
        #[cfg(test)] mod tests { fn f() { my_core::secret() } }";
    let files = [
        ("my-core/src/lib.rs", core),
        ("runtime/src/lib.rs", user),
        ("extensions/plugin/src/lib.rs", user),
    ];
    let hidden = ["engine::Batch", "secret", "serde"]
        .map(|it| format!("extensions/plugin/src/lib.rs names `my_core::{it}`, which is hidden"));
    assert_eq!(check(&[], &files), hidden);
}
