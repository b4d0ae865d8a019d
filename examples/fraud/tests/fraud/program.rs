use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use test_support::server::setting;
use test_support::{ChildGuard, assert_mentions, poll_until};

pub const FIRST_BUILD: &str = env!("CARGO_BIN_EXE_fraud");
pub const NEXT_BUILD: &str = env!("CARGO_BIN_EXE_fraud-next");
pub const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(8);

/// A running `fraud`, which is killed with SIGKILL when this is dropped.
pub struct Program {
    process: ChildGuard,
    log: PathBuf,
}

impl Program {
    /// The arguments begin with the subcommand.
    pub fn start(mut command: Command, state: &Path, log: PathBuf, arguments: &[&str]) -> Self {
        command.args(arguments).args(["--brokers", &setting("KAFKA_BROKERS")]);
        command.args(["--postgres", &setting("POSTGRES_URL"), "--state"]).arg(state);
        command.arg(format!("-Xtransaction.timeout.ms={}", TRANSACTION_TIMEOUT.as_millis()));
        command.arg("-Xreconnect.backoff.max.ms=500");
        Self { process: ChildGuard::spawn(command.stderr(File::create(&log).unwrap())), log }
    }

    pub fn signal(&self, name: &str) {
        self.process.signal(name);
    }

    #[track_caller]
    pub fn stop(mut self) {
        self.signal("TERM");
        assert_eq!(self.exit_code(), Some(0));
    }

    #[track_caller]
    pub fn must_end_with(mut self, code: i32, words: &[&str]) {
        assert_eq!(self.exit_code(), Some(code));
        assert_mentions(self.log(), words);
    }

    /// Has a program with a UI take one.
    #[track_caller]
    pub fn savepoint(&self, name: &str) {
        let log = self.log();
        let address = log.split_once("The UI is at http://").unwrap().1.lines().next().unwrap();
        let (mut ui, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
        let path = format!("/api/v1/topology/fraud/savepoint/{name}");
        write!(ui, "POST {path} HTTP/1.0\r\nHost: {address}\r\n\r\n").unwrap();
        ui.read_to_string(&mut answer).unwrap();
        assert_mentions(answer, &["200 OK"]);
    }

    /// Its store may be the first to find that out, or one of its sinks.
    #[track_caller]
    pub fn must_end_as_replaced(mut self) {
        assert_eq!(self.exit_code(), Some(1));
        assert_mentions(self.log().rsplit_once("\nerror: ").unwrap().1, &["taken over"]);
    }

    #[track_caller]
    pub fn must_be_running(&mut self) {
        assert_eq!(self.process.try_wait().unwrap(), None);
    }

    fn exit_code(&mut self) -> Option<i32> {
        poll_until(|| self.process.try_wait().unwrap(), Option::is_some)?.code()
    }

    fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }
}

impl Drop for Program {
    /// The test runner shows it if the test fails.
    fn drop(&mut self) {
        println!("{}", self.log());
    }
}
