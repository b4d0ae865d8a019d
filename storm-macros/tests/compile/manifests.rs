//! The macros find our crates through the user's manifest, so these tests write manifests.

use std::fs;
use std::path::Path;
use std::process::Command;

const PROGRAM: &str = "
use model::prelude::*;
use sugar::{bolt, spout, topology, tuple};

#[tuple(key)]
struct Word { word: String }

#[derive(Clone)]
struct Words;

#[spout]
impl Words {
    fn next_tuple(&mut self, _out: &mut SpoutOut<Word>) -> Next { Next::Done }
}

#[derive(Clone)]
struct Count;

#[bolt]
impl Count {
    fn execute(&mut self, _: Word) {}
}

fn main() {
    let _ = topology! {
        spout words = Words;
        bolt count = Count;
        words => count by fields(word);
    };
}
";

const CORE: (&str, &str) = ("model", "storm-core");
const MACROS: (&str, &str) = ("sugar", "storm-macros");
const GROUPING: (&str, &str) = ("routing", "storm-grouping");

/// Checks a crate whose dependencies are renamed as given, and returns its errors and warnings.
fn diagnostics(name: &str, dependencies: &[(&str, &str)], program: &str) -> Vec<String> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR")).join("manifests");
    let package = scratch.join(name);
    let mut manifest =
        format!("[package]\nname = '{name}'\nedition = '2021'\n[workspace]\n[dependencies]\n");
    for (alias, package) in dependencies {
        let path = workspace.join(package);
        manifest += &format!("{alias} = {{ package = '{package}', path = {path:?} }}\n");
    }
    fs::create_dir_all(package.join("src")).unwrap();
    fs::write(package.join("Cargo.toml"), manifest).unwrap();
    fs::write(package.join("src/main.rs"), program).unwrap();
    // The workspace's versions are the ones that are sure to be there offline.
    fs::copy(workspace.join("Cargo.lock"), package.join("Cargo.lock")).unwrap();

    let output = Command::new(env!("CARGO"))
        .args(["check", "--offline", "--quiet", "--color=never", "--message-format=short"])
        .env("CARGO_TARGET_DIR", scratch.join("target"))
        .current_dir(package)
        .output()
        .unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    let lines = stderr.lines().filter_map(|line| line.strip_prefix("src")?.split_once(": "));
    let diagnostics: Vec<_> = lines.map(|(_place, message)| message.to_owned()).collect();
    assert!(output.status.success() || !diagnostics.is_empty(), "{stderr}");
    diagnostics
}

#[test]
fn dependencies_may_be_renamed() {
    assert_eq!(diagnostics("renamed", &[CORE, MACROS, GROUPING], PROGRAM), [""; 0]);
}

#[test]
fn a_built_in_grouping_asks_for_its_crate() {
    let message = "error: `fields` is in the `storm-grouping` crate; add that to the dependencies in Cargo.toml";
    assert_eq!(diagnostics("no-grouping", &[CORE, MACROS], PROGRAM), [message]);
}

#[test]
fn the_macros_ask_for_the_core_crate() {
    let program = "#[sugar::tuple] struct Word(#[redact] String); fn main() {}";
    let message = "error: these macros need `storm-core`; add it to the dependencies in Cargo.toml";
    assert_eq!(diagnostics("no-core", &[MACROS], program), [message]);
}
