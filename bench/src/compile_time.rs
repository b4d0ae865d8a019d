//! How long a user waits for the compiler: a large topology is built, with its dependencies ready.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::paths;
use crate::statistics::Summary;

const COMPONENTS: usize = 50;
const BUILDS: usize = 3;
const OUR_CRATES: [&str; 4] = ["storm-core", "storm-grouping", "storm-local", "storm-macros"];
const GROUPINGS: [&str; 4] = ["shuffle", "fields(key)", "local_or_shuffle", "global"];

pub fn run() -> Result<()> {
    let package = paths::generated("compile-time");
    paths::write(&package.join("Cargo.toml"), &manifest())?;
    // The same versions of the dependencies as in the other benchmarks.
    fs::copy(paths::source("Cargo.lock"), package.join("Cargo.lock"))?;

    println!("| Build of {COMPONENTS} components | Seconds |\n|---|---|");
    for profile in ["dev", "release"] {
        // The first build also compiles the dependencies.
        build(&package, profile)?;
        let seconds = (0..BUILDS).map(|_| build(&package, profile)).collect::<Result<_>>()?;
        let summary = Summary::of(seconds).expect("there was a build");
        println!("| {profile} | {summary} |");
    }
    Ok(())
}

/// Rewrites the program, so that cargo compiles it again, and returns the seconds that took.
fn build(package: &Path, profile: &str) -> Result<f64> {
    paths::write(&package.join("src/main.rs"), &program())?;
    let start = Instant::now();
    let status = Command::new("cargo")
        .args(["build", "--quiet", "--profile", profile])
        .env("CARGO_INCREMENTAL", "0")
        .current_dir(package)
        .status()
        .context("cannot run cargo; is it on PATH?")?;
    ensure!(status.success(), "the topology in {} does not build; see above", package.display());
    Ok(start.elapsed().as_secs_f64())
}

fn manifest() -> String {
    let dependencies =
        OUR_CRATES.map(|name| format!("{name} = {{ path = \"../../../{name}\" }}\n")).concat();
    format!(
        r#"[workspace]

[package]
name = "large-topology"
edition = "2024"

[dependencies]
{dependencies}"#
    )
}

/// A chain in which every component and every tuple is a type of its own, so that no code is shared.
fn program() -> String {
    let bolts = 1..COMPONENTS;
    let definitions: String = bolts.clone().map(bolt).collect();
    let wiring: String = bolts.map(wire).collect();
    let last = COMPONENTS - 1;
    format!(
        r#"use storm_core::prelude::*;
use storm_local::LocalCluster;
use storm_macros::{{bolt, spout, topology, tuple}};

#[tuple]
struct Tuple0 {{ key: String, value: u64 }}

#[derive(Clone)]
struct Origin;

#[spout]
impl Origin {{
    fn next_tuple(&mut self, out: &mut SpoutOut<Tuple0, u64>) -> Next {{
        out.emit_with_id(Tuple0 {{ key: "key".into(), value: 0 }}, 0);
        Next::Done
    }}
}}
{definitions}
fn main() {{
    let topology = topology! {{
        spout stage0 = Origin;
{wiring}        stage{last}.out => _;
    }};
    let cluster = LocalCluster::new();
    cluster.submit("large", Config::default(), topology).unwrap().wait().unwrap();
}}
"#
    )
}

fn bolt(stage: usize) -> String {
    let upstream = stage - 1;
    format!(
        "
#[tuple]
struct Tuple{stage} {{ key: String, value: u64 }}

#[derive(Clone)]
struct Bolt{stage};

#[bolt]
impl Bolt{stage} {{
    fn execute(&mut self, input: Tuple{upstream}, out: &mut Out<Tuple{stage}>) {{
        out.emit(Tuple{stage} {{ key: input.key, value: input.value + {stage} }});
    }}
}}
"
    )
}

fn wire(stage: usize) -> String {
    let upstream = stage - 1;
    let grouping = GROUPINGS[stage % GROUPINGS.len()];
    format!(
        "        bolt stage{stage}(executors = 2) = Bolt{stage};
        stage{upstream} => stage{stage} by {grouping};
"
    )
}
