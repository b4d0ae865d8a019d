//! What a Storm topology is made of: tuples, spouts, bolts, groupings, hooks and their wiring.
//!
//! Most programs import [`prelude`], declare their components with the `storm-macros` crate, and
//! run them with `storm-local`. The macros are sugar over [`Spout`], [`Bolt`] and
//! [`TopologyBuilder`], which can also be used directly.
//!
//! This crate has no runtime: it starts no thread and reads no clock.

// For the macros, which name this crate.
extern crate self as storm_core;

mod bolt;
mod builder;
pub mod checkpoint;
mod chosen;
pub mod codec;
mod config;
mod context;
mod end;
#[doc(hidden)]
pub mod engine;
mod fault;
pub mod grouping;
pub mod hook;
#[cfg(feature = "serde_json")]
pub mod json;
mod key;
#[doc(hidden)]
pub mod macro_support;
pub mod meter;
mod output;
mod participant;
#[cfg(feature = "serde_json")]
mod redact;
mod retry;
mod source;
mod spout;
mod state;
mod task_id;
mod time;
mod timestamp;
pub mod topology;
mod tracked;
mod tuple;
#[cfg(feature = "serde_json")]
mod walk;
mod watermark;

pub use bolt::{AsyncInput, Bolt, Execute, ExecuteAsync, Input, Load};
pub use compact_str::CompactString;
pub use config::{BadSetting, Config, Settings};
pub use context::Context;
pub use end::End;
pub use engine::state::keyed::StateKey;
pub use engine::task::accepts::{Accepts, MetBy};
pub use engine::task::mode::{Async, Blocking};
pub use fault::{Failure, Fault, Reason, catch_panic};
pub use key::{Key, KeyHasher};
pub use output::{DefaultStream, Direct, DynOutputs, Out, Output, Outputs, SpoutOut, TypedOutput};
#[cfg(feature = "serde_json")]
pub use redact::Secrets;
pub use retry::back_off::BackOff;
pub use retry::letter::DeadLetter;
pub use retry::policy::RetryPolicy;
pub use source::Source;
pub use spout::{Next, NextTuple, NextTupleAsync, Spout};
pub use state::{Entries, ListState, MapState, Position, SharedTable, State};
pub use storm_acker::Root;
pub use task_id::TaskId;
pub use timestamp::Timestamp;
pub use topology::{Topology, TopologyBuilder};
pub use tracked::{Anchor, Anchors, IntoAnchor, Tracked};
pub use tuple::{AnyTuple, Field, FieldSpec, Serde, Timed, Tuple};

/// The names that spouts, bolts and custom groupings use.
pub mod prelude {
    pub use crate::grouping::{Chosen, Grouping, Subscription};
    pub use crate::hook::TaskHook;
    pub use crate::{
        CompactString, Config, Context, Direct, End, Failure, Fault, Key, KeyHasher, ListState,
        MapState, Next, Out, Position, Reason, SharedTable, Source, SpoutOut, State, TaskId, Timed,
        Timestamp, Topology, Tracked, Tuple,
    };
}
