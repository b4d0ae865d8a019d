//! Every command but `monitor`.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Result, bail, ensure};
use storm_api::Done;

use crate::arguments::{Arguments, Command, Kill, Rebalance};
use crate::output::{Table, complain, print, print_json, span, visible};
use crate::remote::{Remote, Steering, Summary};
use crate::{lookup, monitor, state, stop};

struct Commands<'a> {
    remote: &'a dyn Steering,
    as_json: bool,
}

pub fn execute(Arguments { ui, nimbus, json, command }: Arguments) -> Result<()> {
    if let Command::State(options) = &command {
        return state::execute(options, json);
    }
    let remote = Remote::choose(ui, nimbus)?;
    let commands = Commands { remote: remote.steering(), as_json: json };
    match command {
        Command::List => commands.list(),
        Command::Errors { name } => commands.errors(&name),
        Command::Activate { name } => commands.set_active(&name, true),
        Command::Deactivate { name } => commands.set_active(&name, false),
        Command::Rebalance(options) => commands.rebalance(options),
        Command::Kill(options) => commands.kill(&options),
        Command::Stop(options) => {
            let topology = commands.remote.find(&options.name)?;
            commands.confirm(&topology, "stop", &stop::stop(&remote, &topology, &options)?)
        }
        Command::Savepoint { name, savepoint } => {
            let topology = commands.remote.find(&name)?;
            commands.confirm(
                &topology,
                "savepoint",
                &stop::savepoint(&remote, &topology, &savepoint)?,
            )
        }
        Command::Lookup(options) => lookup::execute(&remote, &options, json),
        Command::State(_) => unreachable!("it needs no remote"),
        Command::Monitor(options) => match &remote {
            Remote::Ui(ui) => monitor::watch(ui, &options, json),
            Remote::Nimbus(_) => bail!(
                "Nimbus has no figures for a Rust topology; submit it with `--ui`, and give \
                 `monitor` that address with `--ui`"
            ),
        },
    }
}

impl Commands<'_> {
    fn list(&self) -> Result<()> {
        let mut topologies = self.remote.list()?;
        topologies.sort_by(|a, b| a.name.cmp(&b.name));
        if self.as_json {
            return Ok(print_json(&topologies)?);
        } else if topologies.is_empty() {
            return Ok(print(&["No topologies are running.".into()])?);
        }
        let mut table = Table::new(&["NAME", "STATUS", ">WORKERS", ">UPTIME", "ID"]);
        for it in topologies {
            table.push([
                it.name,
                it.status,
                match it.workers_unreachable {
                    0 => it.workers_total.to_string(),
                    away => format!("{} of {}", it.workers_total - away, it.workers_total),
                },
                span(it.uptime_seconds),
                it.id,
            ]);
        }
        Ok(print(&table.lines())?)
    }

    fn errors(&self, name: &str) -> Result<()> {
        let errors = self.remote.errors(&self.remote.find(name)?)?;
        if self.as_json {
            return Ok(print_json(&errors)?);
        } else if errors.is_empty() {
            return Ok(print(&[visible(&format!("Topology `{name}` has no errors."))])?);
        }
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let mut table = Table::new(&[">AGE", "SOURCE", "ERROR"]);
        for error in errors {
            table.push([span(now.saturating_sub(error.time)), error.source, error.message]);
        }
        Ok(print(&table.lines())?)
    }

    fn set_active(&self, name: &str, active: bool) -> Result<()> {
        let topology = self.remote.find(name)?;
        self.remote.set_active(&topology, active)?;
        match active {
            true => self.confirm(&topology, "activate", "is activated"),
            false => self.confirm(&topology, "deactivate", "is deactivated"),
        }
    }

    fn rebalance(&self, options: Rebalance) -> Result<()> {
        let topology = self.remote.find(&options.name)?;
        let workers = topology.workers_total;
        ensure!(
            options.num_workers.is_none_or(|wanted| wanted == workers),
            "the number of workers ({workers}) is fixed while a topology runs; kill it, and submit \
             it with `-c topology.workers=N`"
        );
        ensure!(!options.executors.is_empty(), "no component is named; give `-e COMPONENT=N`");
        let mut executors = BTreeMap::new();
        for (component, count) in options.executors {
            let is_new = executors.insert(component.clone(), count).is_none();
            ensure!(is_new, "`-e` names `{component}` twice; keep one");
        }
        self.remote.rebalance(&topology, &executors)?;
        let sizes: Vec<_> = executors.iter().map(|(name, n)| format!("{name}={n}")).collect();
        self.confirm(&topology, "rebalance", &format!("is rebalanced to {}", sizes.join(", ")))
    }

    fn kill(&self, options: &Kill) -> Result<()> {
        let wait = options.wait.map(|secs| Duration::from_secs(secs.into()));
        let tolerate = |outcome: Result<()>| match outcome {
            Err(error) if options.ignore_errors => {
                complain(&error, self.as_json);
                Ok(())
            }
            outcome => outcome,
        };
        // All are looked up first, so that a slip in one name kills none.
        let mut topologies = Vec::new();
        for name in &options.names {
            tolerate(self.remote.find(name).map(|found| topologies.push(found)))?;
        }
        let mut confirmed = Ok(());
        for topology in &topologies {
            tolerate(self.remote.kill(topology, wait).map(|wait| {
                let what = format!("is being killed, with {} to drain", span(wait.as_secs()));
                // A closed standard output must not spare the rest.
                if confirmed.is_ok() {
                    confirmed = self.confirm(topology, "kill", &what);
                }
            }))?;
        }
        confirmed
    }

    /// The JSON is what Storm's API answers to an action.
    fn confirm(&self, topology: &Summary, operation: &str, what: &str) -> Result<()> {
        let Summary { name, id, .. } = topology;
        let json = Done::new(operation, id);
        let line = visible(&format!("Topology `{name}` {what}."));
        Ok(if self.as_json { print_json(&json) } else { print(&[line]) }?)
    }
}
