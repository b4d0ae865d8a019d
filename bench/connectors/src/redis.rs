//! `RedisSink` beside a bare loop that sends the same commands in pipelines of the same size.
//!
//! The server keeps nothing on disk, so that its slowness hides as little as it can.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use storm_macros::{topology, tuple};
use storm_redis::redis::{self, Connection};
use storm_redis::{Cmd, RedisSink, cmd};

use crate::harness::{Bench, Case, run_timed};
use crate::reliable::Plain;

/// The sink's own limits on a pipeline.
const MOST_COMMANDS: usize = 1_000;
const MOST_BYTES: usize = 1 << 20;

#[tuple]
struct Note {
    id: u64,
    text: String,
}

fn push(note: &Note) -> Cmd {
    cmd("RPUSH").arg("notes").arg(&note.text).take()
}

fn add(note: &Note) -> Cmd {
    cmd("XADD").arg("notes").arg("*").arg("id").arg(note.id).arg("text").arg(&note.text).take()
}

pub fn run(bench: &Bench) -> Result<()> {
    let server = Server::start()?;
    let url = &server.url;
    for (size, bytes, count) in [("30 bytes", 30, 400_000), ("10 KB", 10_000, 20_000)] {
        let make = move |id| Note { id, text: "x".repeat(bytes) };
        let bare =
            |command, length| server.timed(length, count, || pipelines(url, count, make, command));
        let ours = |sink: RedisSink<Note>, length| {
            server.timed(length, count, || {
                let topology = topology! {
                    spout notes = Plain { next: 0, count, make };
                    bolt store = sink;
                    notes => store by shuffle;
                };
                Ok(run_timed(topology)?.1)
            })
        };
        let custom = || RedisSink::new(url, |note| Ok(push(note)));
        let cases = vec![
            Case::new("a bare pipeline", || bare(push as fn(&Note) -> Cmd, "LLEN")),
            Case::new("`RedisSink::new`", || ours(custom(), "LLEN")).target(0.8),
        ];
        bench.compare(&format!("`RPUSH`, {size}"), count, cases)?;
        let stream = || RedisSink::stream(url, "notes");
        let cases = vec![
            Case::new("a bare pipeline", || bare(add, "XLEN")),
            Case::new("`RedisSink::stream`", || ours(stream(), "XLEN")).target(0.8),
        ];
        bench.compare(&format!("`XADD`, {size}"), count, cases)?;
    }
    Ok(())
}

fn pipelines(
    url: &str,
    count: u64,
    make: impl Fn(u64) -> Note,
    command: fn(&Note) -> Cmd,
) -> Result<Duration> {
    let began = Instant::now();
    let (mut connection, mut packed, mut waiting) = (connect(url)?, Vec::new(), 0);
    for id in 0..count {
        command(&make(id)).write_packed_command(&mut packed);
        waiting += 1;
        if waiting == MOST_COMMANDS || packed.len() >= MOST_BYTES || id + 1 == count {
            connection.send_packed_command(&packed)?;
            for _ in 0..std::mem::take(&mut waiting) {
                connection.recv_response()?.extract_error()?;
            }
            packed.clear();
        }
    }
    Ok(began.elapsed())
}

fn connect(url: &str) -> Result<Connection> {
    Ok(redis::Client::open(url)?.get_connection()?)
}

struct Server {
    process: Child,
    url: String,
    _folder: tempfile::TempDir,
}

impl Server {
    fn start() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../servers/redis"));
        script.arg(folder.path()).args(["--port", "0", "--appendonly", "no"]).stdout(Stdio::null());
        let url = format!("redis+unix://{}/redis.sock", folder.path().display());
        let mut server = Self { process: script.spawn()?, url, _folder: folder };
        while connect(&server.url).is_err() {
            if let Some(status) = server.process.try_wait()? {
                bail!("Redis ended at its start, with {status}");
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(server)
    }

    /// Checks with the command `length` that `write` has stored every note, and removes them.
    fn timed(
        &self,
        length: &str,
        count: u64,
        write: impl FnOnce() -> Result<Duration>,
    ) -> Result<Duration> {
        let (time, connection) = (write()?, &mut connect(&self.url)?);
        let stored: u64 = cmd(length).arg("notes").query(connection)?;
        ensure!(stored == count, "{stored} of {count} notes were stored");
        cmd("DEL").arg("notes").exec(connection)?;
        Ok(time)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop((self.process.kill(), self.process.wait()));
    }
}
