//! A program on `storm-cli` that says what it was given and what it did.

mod stateful;
mod totals;

use std::process::ExitCode;
use std::sync::Once;
use std::time::Duration;
use std::{env, thread};

use storm_cli::App;
use storm_core::TopologyBuilder;
use storm_core::prelude::*;
use storm_core::topology::Options;
use storm_grouping::Shuffle;
use storm_local::{Checkpoints, Reliable};
use storm_macros::bolt;

/// The subject's own description
#[derive(clap::Parser)]
#[command(version = "1.2.3")]
struct Arguments {
    /// Print the built-in settings, and these keys
    #[arg(long)]
    show: Vec<String>,
    /// Refuse to start unless this key is set to `yes`
    #[arg(long)]
    require: Vec<String>,
    #[arg(long, default_value = "sink")]
    bolt: String,
    #[arg(long)]
    count: Option<u64>,
    /// Never settle a tuple
    #[arg(long)]
    hoard: bool,
    #[arg(long)]
    fail_to_prepare: bool,
}

#[derive(clap::Args)]
struct Clashing {
    #[arg(short)]
    colour: bool,
}

#[derive(clap::Args)]
struct OwnState {
    #[arg(long)]
    state: String,
}

#[derive(Clone)]
struct Named(&'static str);

impl TaskHook for Named {
    fn prepare(&mut self, _ctx: &Context) {
        println!("hook {}", self.0);
    }
}

#[derive(Default)]
struct Sink {
    hoard: Option<Vec<Tracked<u64>>>,
    executed: u64,
}

#[bolt]
impl Sink {
    fn execute(&mut self, input: Tracked<u64>) {
        static FIRST: Once = Once::new();
        FIRST.call_once(|| println!("flowing"));
        thread::sleep(Duration::from_millis(1));
        self.executed += 1;
        match &mut self.hoard {
            Some(hoard) => hoard.push(input),
            None => input.ack(),
        }
    }

    fn finish(&mut self) {
        println!("executed {}", self.executed);
    }
}

fn build(arguments: Arguments, config: &Config) -> Result<Topology, Box<dyn std::error::Error>> {
    let Arguments { show, require, bolt, count, hoard, fail_to_prepare } = arguments;
    if !show.is_empty() {
        println!("{:?}", config.settings());
    }
    for key in show {
        println!("{key} = {:?}", config.get::<String>(&key)?);
    }
    config.get::<u32>("number")?;
    for key in require {
        config.get::<String>(&key)?.filter(|it| it == "yes").ok_or(format!("{key} is missing"))?;
    }

    let mut builder = TopologyBuilder::new();
    let numbers = Reliable::iter(0..count.unwrap_or(u64::MAX));
    let numbers = builder.spout("numbers", Options::default(), numbers);
    let sink = builder.bolt_with(&bolt, Options::default().executors(2), move |_| {
        let sink = Sink { hoard: hoard.then(Vec::new), executed: 0 };
        if fail_to_prepare { Err(Fault::new("no database")) } else { Ok(sink) }
    });
    builder.connect(numbers.output().to(&sink), Shuffle::default());
    Ok(builder.build())
}

fn main() -> ExitCode {
    let app = App::new("subject")
        .config(Config::default().max_pending(50).set("from.code", "code"))
        .task_hook("audit", Named("audit"))
        .task_hook("trace", Named("trace"));
    if let Ok(owner) = env::var("SUBJECT_OWNER") {
        let checkpoints = Checkpoints::memory().every(Duration::from_millis(20)).owner(owner);
        return app.config(Config::default().checkpoints(checkpoints)).run(stateful::build);
    }
    match env::var("SUBJECT_TOTALS").as_deref() {
        Ok("relative") => {
            return app
                .config(Config::default().checkpoints(Checkpoints::folder("kept")))
                .run(totals::build);
        }
        Ok(_) => return app.config(Config::default()).run(totals::build),
        Err(_) => {}
    }
    match env::var_os("SUBJECT_CLASHES") {
        Some(flag) if flag == "state" => app.run(|own: OwnState, _| Err(own.state.into())),
        Some(_) => app.run(|_: Clashing, _| Err("it was built".into())),
        None => app.run(build),
    }
}
