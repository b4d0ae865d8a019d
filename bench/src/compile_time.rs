//! How long a user waits for the compiler: a large topology or chain is built, with its dependencies ready.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::paths;
use crate::statistics::Summary;

const COMPONENTS: usize = 50;
const BUILDS: usize = 3;
const OUR_CRATES: [&str; 5] =
    ["storm-core", "storm-grouping", "storm-local", "storm-macros", "extensions/storm-stream"];
const GROUPINGS: [&str; 4] = ["shuffle", "fields(key)", "local_or_shuffle", "global"];

pub fn run() -> Result<()> {
    let package = paths::generated("compile-time");
    paths::write(&package.join("Cargo.toml"), &manifest())?;
    // The same versions of the dependencies as in the other benchmarks.
    fs::copy(paths::source("Cargo.lock"), package.join("Cargo.lock"))?;

    println!(
        "| Seconds to build | {COMPONENTS} components | {COMPONENTS} steps of a chain |\n|---|---|---|"
    );
    let programs = [topology(), chain()];
    for profile in ["dev", "release"] {
        // The first build also compiles the dependencies.
        build(&package, profile, "fn main() {}")?;
        let mut seconds = [Vec::new(), Vec::new()];
        for _ in 0..BUILDS {
            for (program, seconds) in programs.iter().zip(&mut seconds) {
                seconds.push(build(&package, profile, program)?);
            }
        }
        let [topology, chain] = seconds.map(|all| Summary::of(all).expect("there was a build"));
        println!("| {profile} | {topology} | {chain} |");
    }
    Ok(())
}

/// Rewrites the program, so that cargo compiles it again, and returns the seconds that took.
fn build(package: &Path, profile: &str, program: &str) -> Result<f64> {
    paths::write(&package.join("src/main.rs"), program)?;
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
    let dependencies = OUR_CRATES.map(|path| {
        let name = path.trim_start_matches("extensions/");
        format!("{name} = {{ path = \"../../../{path}\" }}\n")
    });
    let dependencies = dependencies.concat();
    format!(
        r#"[workspace]

[package]
name = "large-topology"
edition = "2024"

[dependencies]
{dependencies}"#
    )
}

/// Every component and every tuple is a type of its own, so that no code is shared.
fn topology() -> String {
    let bolts = 1..COMPONENTS;
    let wiring: String = bolts.clone().map(wire).collect();
    let last = COMPONENTS - 1;
    program(
        &bolts.map(|stage| tuple(stage) + &bolt(stage)).collect::<String>(),
        &format!(
            "storm_macros::topology! {{
        spout stage0 = Origin;
{wiring}        stage{last}.out => _;
    }}"
        ),
    )
}

/// The same tuples, in a chain where every tenth step keeps state behind a shuffle.
fn chain() -> String {
    let steps: String = (1..COMPONENTS).map(step).collect();
    program(
        &(1..COMPONENTS).map(tuple).collect::<String>(),
        &format!(
            "{{
        let flow = storm_stream::Flow::new().executors(2);
        flow.source(\"origin\", Origin)
{steps}            .for_each(drop);
        flow.build()
    }}"
        ),
    )
}

fn program(definitions: &str, topology: &str) -> String {
    let first = tuple(0);
    format!(
        r#"use storm_core::prelude::*;
use storm_local::LocalCluster;
{first}
#[derive(Clone)]
struct Origin;

#[storm_macros::spout]
impl Origin {{
    fn next_tuple(&mut self, out: &mut SpoutOut<Tuple0, u64>) -> Next {{
        out.emit_with_id(Tuple0 {{ key: "key".into(), value: 0 }}, 0);
        Next::Done
    }}
}}
{definitions}
fn main() {{
    let topology = {topology};
    let cluster = LocalCluster::new();
    cluster.submit("large", Config::default(), topology).unwrap().wait().unwrap();
}}
"#
    )
}

fn tuple(stage: usize) -> String {
    format!("\n#[storm_macros::tuple]\nstruct Tuple{stage} {{ key: String, value: u64 }}\n")
}

fn step(stage: usize) -> String {
    let step = if stage.is_multiple_of(10) {
        format!(
            "key_by(|it| it.key.clone()).sum(\"sum{stage}\", |it| it.value)\
             .map(|(key, value)| Tuple{stage} {{ key, value }})"
        )
    } else {
        format!("map(|it| Tuple{stage} {{ key: it.key, value: it.value + {stage} }})")
    };
    format!("            .{step}\n")
}

fn bolt(stage: usize) -> String {
    let upstream = stage - 1;
    format!(
        "
#[derive(Clone)]
struct Bolt{stage};

#[storm_macros::bolt]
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
