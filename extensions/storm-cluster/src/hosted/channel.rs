//! The multilang channel to the JVM that hosts this worker. It carries only control.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::PathBuf;
use std::process;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use storm_multilang::wire;

use crate::nimbus::HOST;
use crate::nimbus::notes::Notes;

#[derive(Deserialize)]
pub struct Handshake {
    pub conf: Conf,
    #[serde(rename = "pidDir")]
    pid_dir: PathBuf,
    context: Context,
}

#[derive(Deserialize)]
pub struct Conf {
    #[serde(rename = "topology.name")]
    pub name: String,
    #[serde(rename = "storm.id")]
    pub id: String,
    #[serde(rename = "rust.notes")]
    pub notes: Notes,
    #[serde(rename = "storm.local.hostname")]
    pub host: Option<String>,
    #[serde(rename = "nimbus.seeds")]
    pub seeds: Vec<String>,
    #[serde(rename = "nimbus.thrift.port")]
    pub nimbus_port: u16,
}

#[derive(Deserialize)]
struct Context {
    taskid: i64,
    #[serde(rename = "task->component")]
    components: BTreeMap<i64, String>,
}

/// The one field of the host topology's tuples, as JSON text.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notice {
    Activate,
    Deactivate,
    Address { worker: usize, address: String, born: u64 },
}

/// What the JVM sends.
pub enum Input {
    Heartbeat,
    Notice(Notice),
}

pub struct Channel {
    input: Mutex<wire::Reader<BufReader<File>>>,
    output: Mutex<File>,
}

impl Handshake {
    /// This worker's number, and how many there are.
    pub fn position(&self) -> (usize, usize) {
        let hosts = self.context.components.iter().filter(|(_, component)| *component == HOST);
        (hosts.clone().filter(|&(&task, _)| task < self.context.taskid).count(), hosts.count())
    }
}

impl Channel {
    /// The launcher has left the channel on descriptors 3 and 4.
    pub fn open() -> io::Result<(Self, Handshake)> {
        let mut input = wire::Reader::new(BufReader::new(File::open("/dev/fd/3")?));
        let handshake = input.read::<Handshake>().map_err(io::Error::other)?;
        let handshake = handshake.ok_or(io::ErrorKind::UnexpectedEof)?;
        // The supervisor ends the processes that are named here.
        fs::write(handshake.pid_dir.join(process::id().to_string()), "")?;
        let mut output = File::options().write(true).open("/dev/fd/4")?;
        wire::write(&mut output, &json!({ "pid": process::id() }))?;
        Ok((Self { input: input.into(), output: output.into() }, handshake))
    }

    /// Answers and returns the next input, or `None` once the JVM has gone.
    pub fn next(&self) -> Option<Input> {
        loop {
            let tuple: Value = self.input.lock().read().ok()??;
            if tuple["stream"] == "__heartbeat" {
                self.send(&json!({ "command": "sync" }));
                return Some(Input::Heartbeat);
            }
            self.send(&json!({ "command": "ack", "id": tuple["id"] }));
            if let Some(notice) =
                tuple["tuple"][0].as_str().and_then(|json| serde_json::from_str(json).ok())
            {
                return Some(Input::Notice(notice));
            }
        }
    }

    pub fn announce(&self, notice: &Notice) {
        let field = json!(notice).to_string();
        self.send(&json!({ "command": "emit", "tuple": [field], "need_task_ids": false }));
    }

    pub fn log(&self, level: tracing::Level, message: &str) {
        use tracing::Level;
        let levels = [Level::TRACE, Level::DEBUG, Level::INFO, Level::WARN, Level::ERROR];
        let level = levels.iter().position(|&known| known == level);
        self.send(&json!({ "command": "log", "msg": message, "level": level }));
    }

    /// Storm shows these in its UI.
    pub fn error(&self, message: &str) {
        self.send(&json!({ "command": "error", "msg": message }));
    }

    fn send(&self, message: &Value) {
        // This fails only once the JVM has gone, which `next` reports.
        drop(wire::write(&mut *self.output.lock(), message));
    }
}
