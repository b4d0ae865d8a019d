//! Settings from a file, the environment and flags, each overriding the one before.
//!
//! Every source yields [`Entry`]s of text. Only the key says what type that text has, so `007`
//! stays `007` in a key of the user's own. No message here quotes a value: it may be a password.

mod catalogue;
mod file;
mod keys;
mod kind;
mod overrides;
mod yaml;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use storm_core::{BadSetting, Config};

use crate::arguments::Sources;
use crate::diagram::visible;
use crate::error::{Cause, Error};
use keys::Effect;

/// By name, what adds each registered hook to a configuration.
pub type Hooks = BTreeMap<String, Box<dyn FnOnce(Config) -> Config>>;

/// The message timeout that stands for none.
const A_YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);

struct Entry {
    key: String,
    /// Null withdraws what an earlier source said.
    value: Value,
    /// The file and line, the variable or the flag.
    origin: String,
}

/// The last word on each key. The values of Storm's keys have their proper types.
pub struct Settings {
    entries: BTreeMap<String, Entry>,
    file: Option<PathBuf>,
    variables: Vec<String>,
}

impl Settings {
    /// Reports all that is wrong at once, even in an entry that a later one overrides.
    pub fn load(sources: &Sources, file: Option<PathBuf>, hooks: &Hooks) -> Result<Self, Error> {
        let mut problems = Vec::new();
        let mut all = file.as_deref().map(file::read).transpose()?.unwrap_or_default();
        let from_environment = overrides::environment(&all, &mut problems);
        let variables = from_environment.iter().map(|entry| entry.origin.clone()).collect();
        all.extend(from_environment);
        all.extend(overrides::flags(&sources.pairs, &mut problems));

        let mut entries = BTreeMap::new();
        for Entry { key, value, origin } in all {
            match keys::check(&key, value) {
                Ok(Value::Null) => drop(entries.remove(&key)),
                Ok(value) => drop(entries.insert(key.clone(), Entry { key, value, origin })),
                Err(problem) => problems.push(format!("{origin}: `{key}` {problem}")),
            }
        }
        let settings = Self { entries, file, variables };
        problems.extend(settings.unknown_hooks(hooks));
        match &problems[..] {
            [] => Ok(settings),
            _ => Err(Error::Usage(problems.iter().map(|problem| visible(problem)).collect())),
        }
    }

    pub fn apply(&self, mut config: Config, mut hooks: Hooks) -> Config {
        for Entry { key, value, .. } in self.entries.values() {
            config = match (keys::effect(key), value) {
                (Some(Effect::Count(set)), _) => set(config, value.as_u64().unwrap_or_default()),
                (Some(Effect::Switch(set)), _) => set(config, *value == true),
                (_, Value::String(text)) => config.set(key, text),
                (_, json) => config.set(key, json),
            };
        }
        if self.get(keys::TIMEOUTS) == false {
            config = config.message_timeout(A_YEAR);
        }
        let listed = self.list(keys::HOOKS).filter_map(|name| hooks.remove(name));
        listed.fold(config, |config, add| add(config))
    }

    /// One line for each of Storm's keys that is set and will do nothing.
    pub fn warnings(
        &self,
        is_for_storm: bool,
        has_checkpoints: bool,
    ) -> impl Iterator<Item = String> {
        self.entries.values().filter_map(move |Entry { key, origin, .. }| {
            let why = match keys::effect(key)? {
                Effect::None(why) => why,
                Effect::ForStorm if !is_for_storm => "only `submit` uses it",
                _ if key == keys::CHECKPOINT_PERIOD && !has_checkpoints => "it needs `--state`",
                _ => return None,
            };
            Some(format!("{}: `{key}` has no effect; {why}", visible(origin)))
        })
    }

    /// Only the program knows the types of its own keys, so it is the first to find a bad value.
    pub fn blame(&self, cause: Cause) -> Error {
        match cause.downcast_ref().and_then(|bad: &BadSetting| self.entries.get(bad.key())) {
            Some(entry) => Error::usage(visible(&format!("{}: {cause}", entry.origin))),
            None => Error::Failed(cause),
        }
    }

    pub fn name(&self) -> Option<String> {
        self.get(keys::NAME).as_str().map(str::to_owned)
    }

    /// As it was set, even if timeouts are off. Storm takes it as the default wait of a kill.
    pub fn message_timeout(&self, defaults: &Config) -> Duration {
        let set = self.get(keys::MESSAGE_TIMEOUT).as_u64().map(Duration::from_secs);
        set.unwrap_or(defaults.settings().message_timeout)
    }

    pub fn nimbus_seeds(&self) -> Vec<String> {
        let seeds = self.list(keys::SEEDS).map(|seed| match self.get(keys::PORT).as_u64() {
            Some(port) if !seed.contains(':') || seed.ends_with(']') => format!("{seed}:{port}"),
            _ => seed.to_owned(),
        });
        seeds.collect()
    }

    /// The keys that Nimbus and the supervisors act on.
    pub fn for_storm(&self) -> impl Iterator<Item = (&str, Value)> {
        let entries = self.entries.values();
        let theirs = entries.filter(|it| matches!(keys::effect(&it.key), Some(Effect::ForStorm)));
        theirs.map(|entry| (&*entry.key, entry.value.clone()))
    }

    /// The file that was read.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The names of the environment variables that held settings.
    pub fn variables(&self) -> &[String] {
        &self.variables
    }

    fn get(&self, key: &str) -> &Value {
        self.entries.get(key).map_or(&Value::Null, |entry| &entry.value)
    }

    fn list(&self, key: &str) -> impl Iterator<Item = &str> {
        self.get(key).as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    fn unknown_hooks(&self, hooks: &Hooks) -> impl Iterator<Item = String> {
        let names: Vec<_> = hooks.keys().map(|name| format!("`{name}`")).collect();
        let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        self.list(keys::HOOKS).filter(|name| !hooks.contains_key(*name)).map(move |name| {
            format!(
                "{}: `{}` lists `{name}`, which the program has not registered with \
                 `App::task_hook`; it has {known}",
                self.entries[keys::HOOKS].origin,
                keys::HOOKS
            )
        })
    }
}
