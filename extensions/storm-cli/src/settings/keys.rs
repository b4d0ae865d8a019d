//! Which keys are Storm's, and what each does here.

use std::time::Duration;

use serde_json::Value;
use storm_core::Config;

use super::catalogue::{FOR_STORM, WITHOUT_EFFECT};
use super::kind::Kind::{self, Boolean, List, Port, Text, Whole};

pub const NAME: &str = "topology.name";
pub const HOOKS: &str = "topology.auto.task.hooks";
pub const MESSAGE_TIMEOUT: &str = "topology.message.timeout.secs";
pub const TIMEOUTS: &str = "topology.enable.message.timeouts";
pub const CHECKPOINT_PERIOD: &str = "topology.state.checkpoint.interval.ms";
pub const SEEDS: &str = "nimbus.seeds";
pub const PORT: &str = "nimbus.thrift.port";

/// A key outside `topology.` that is this few edits from one inside is taken for a slip.
const SLIP: usize = 2;

#[derive(Clone, Copy)]
pub enum Effect {
    Count(fn(Config, u64) -> Config),
    Switch(fn(Config, bool) -> Config),
    /// [`Settings`](super::Settings) looks it up by name.
    Read,
    /// `submit` passes it to Nimbus.
    ForStorm,
    /// With the reason, or what to do instead.
    None(&'static str),
}

const APPLIED: &[(&str, Kind, Effect)] = {
    use Effect::{Count, Read, Switch};
    const fn secs(count: u64) -> Duration {
        Duration::from_secs(count)
    }
    &[
        (NAME, Text, Read),
        (HOOKS, List, Read),
        (TIMEOUTS, Boolean, Read),
        (SEEDS, List, Read),
        (PORT, Port, Read),
        (MESSAGE_TIMEOUT, Whole(1), Count(|it, n| it.message_timeout(secs(n)))),
        ("topology.workers", Whole(1), Count(|it, n| it.workers(n as usize))),
        ("topology.debug", Boolean, Switch(Config::debug)),
        ("topology.acker.executors", Whole(0), Count(|it, n| it.acking(n > 0))),
        ("topology.max.spout.pending", Whole(1), Count(|it, n| it.max_pending(n as usize))),
        (
            "topology.executor.receive.buffer.size",
            Whole(1),
            Count(|it, n| it.queue_capacity(n as usize)),
        ),
        (CHECKPOINT_PERIOD, Whole(0), Count(checkpoint_period)),
        // Storm has no counterparts of these.
        ("topology.give.up.after.secs", Whole(1), Count(|it, n| it.give_up_after(secs(n)))),
        ("topology.metrics.window.secs", Whole(1), Count(|it, n| it.metrics_window(secs(n)))),
        ("topology.shared.pool", Boolean, Switch(Config::shared_pool)),
    ]
};

/// A period alone does not make a topology stateful.
fn checkpoint_period(config: Config, millis: u64) -> Config {
    let Some(mut policy) = config.checkpoint_policy().cloned() else { return config };
    policy.period = Duration::from_millis(millis);
    config.checkpoints(policy)
}

fn all() -> impl Iterator<Item = (&'static str, Kind, Effect)> {
    let for_storm = FOR_STORM.iter().map(|&(name, kind)| (name, kind, Effect::ForStorm));
    let idle = WITHOUT_EFFECT.iter().flat_map(|&(why, keys)| {
        keys.iter().map(move |&(name, kind)| (name, kind, Effect::None(why)))
    });
    APPLIED.iter().copied().chain(for_storm).chain(idle)
}

pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    all().map(|(name, ..)| name)
}

pub fn is_storms(key: &str) -> bool {
    effect(key).is_some()
}

/// `None` for a key of the user's own.
pub fn effect(key: &str) -> Option<Effect> {
    all().find(|&(name, ..)| name == key).map(|(.., effect)| effect)
}

/// Returns the value with its key's type, or the rest of a sentence that begins with the key.
pub fn check(key: &str, value: Value) -> Result<Value, String> {
    if let Some((_, kind, _)) = all().find(|&(name, ..)| name == key) {
        return kind.read(value);
    }
    let plain = key.trim().to_lowercase().replace(['_', '-'], ".");
    let distances = names().map(|name| (strsim::osa_distance(&plain, name), name));
    let (distance, nearest) = distances.min().expect("there are keys");
    let is_reserved = key.starts_with("topology.");
    if distance <= if is_reserved { plain.len() / 4 } else { SLIP } {
        Err(format!("is not a setting; did you mean `{nearest}`?"))
    } else if is_reserved {
        Err("is not a setting; check its spelling, or give a key of your own another prefix".into())
    } else {
        Ok(value)
    }
}
