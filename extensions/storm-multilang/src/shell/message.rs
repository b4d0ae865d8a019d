//! What a child says.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// One struct for every command, since a tagged enum could not keep raw values.
#[derive(Deserialize)]
pub struct Message {
    #[serde(default)]
    pub command: Verb,
    pub pid: Option<u64>,
    pub id: Option<Box<RawValue>>,
    pub tuple: Option<Box<RawValue>>,
    pub stream: Option<String>,
    pub task: Option<u32>,
    pub need_task_ids: Option<bool>,
    anchors: Option<Anchors>,
    #[serde(default)]
    pub msg: Value,
    pub level: Option<i64>,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Emit,
    Ack,
    Fail,
    Sync,
    Log,
    Error,
    /// Such as `metrics`, which only Java code can register.
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Anchors {
    One(String),
    Many(Vec<String>),
}

impl Message {
    pub fn anchors(&self) -> &[String] {
        match &self.anchors {
            None => &[],
            Some(Anchors::One(id)) => std::slice::from_ref(id),
            Some(Anchors::Many(ids)) => ids,
        }
    }

    /// The id of the input that a bolt acks or fails.
    pub fn input_id(&self) -> &str {
        self.id.as_ref().map_or("", |id| id.get().trim_matches('"'))
    }

    pub fn text(&self) -> String {
        self.msg.as_str().map_or_else(|| self.msg.to_string(), |text| text.trim_end().to_owned())
    }
}
