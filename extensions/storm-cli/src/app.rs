use std::collections::BTreeMap;
use std::fmt;
use std::process::ExitCode;

use storm_core::hook::TaskHook;
use storm_core::{Config, Topology};

use crate::arguments::{self, Action, Parsed};
use crate::commands::{self, Job};
use crate::error::{Error, say};
use crate::settings::{Hooks, Settings};

/// A program that runs one topology.
///
/// ```no_run
/// # use storm_core::Topology;
/// # fn word_count() -> Topology { unreachable!() }
/// fn main() -> std::process::ExitCode {
///     storm_cli::App::new("word-count").run(|(), _config| Ok(word_count()))
/// }
/// ```
#[must_use]
pub struct App {
    name: String,
    config: Config,
    hooks: Hooks,
}

impl App {
    /// Takes the topology's name, which `--name` and `topology.name` override.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), config: Config::default(), hooks: BTreeMap::new() }
    }

    /// The program's own defaults, which every source of settings overrides.
    pub fn config(self, config: Config) -> Self {
        Self { config, ..self }
    }

    /// Registers a hook. Every task gets a clone if `topology.auto.task.hooks` lists `name`.
    pub fn task_hook(mut self, name: impl Into<String>, hook: impl TaskHook + Clone) -> Self {
        self.hooks.insert(name.into(), Box::new(|config: Config| config.task_hook(hook)));
        self
    }

    /// Does what the process's command line asks, and returns the status for `main` to return.
    ///
    /// `build` takes the program's own arguments, which are any [`clap::Args`] or `()`, and the
    /// finished configuration. Every worker calls it too, so it must give the same topology each
    /// time.
    #[must_use = "return it from `main`, or a failure passes for success"]
    pub fn run<Own: clap::Args>(
        self,
        build: impl FnOnce(Own, &Config) -> Result<Topology, Box<dyn std::error::Error>>,
    ) -> ExitCode {
        let outcome =
            arguments::parse().and_then(|Parsed { action, sources, state, origin, own }| {
                if matches!(action, Action::Run(_) | Action::Worker(_)) {
                    commands::log_to_stderr()?;
                }
                let settings =
                    Settings::load(&sources, action.settings_file(&sources), &self.hooks)?;
                let config =
                    state.iter().try_fold(self.config, |config, state| state.apply(config))?;
                let config = origin.into_iter().try_fold(config, |config, it| it.apply(config))?;
                let is_for_storm = matches!(action, Action::Submit(_));
                let warnings =
                    settings.warnings(is_for_storm, config.checkpoint_policy().is_some());
                warnings.for_each(|it| say(format_args!("warning: {it}")));

                let name = sources.name.or(settings.name()).unwrap_or(self.name);
                let drain = settings.message_timeout(&config);
                let config = settings.apply(config, self.hooks);
                let topology = build(own, &config).map_err(|cause| settings.blame(cause))?;
                commands::execute(action, Job { name, config, topology, settings, state, drain })
            });
        outcome.unwrap_or_else(Error::report)
    }
}

impl fmt::Debug for App {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut app = f.debug_struct("App");
        app.field("name", &self.name).field("config", &self.config);
        app.field("hooks", &self.hooks.keys()).finish()
    }
}
