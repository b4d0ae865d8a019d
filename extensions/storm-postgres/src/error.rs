//! What can go wrong, and whether it is a row's fault.

use std::time::Duration;

use storm_core::Fault;
use tokio_postgres::error::{DbError, SqlState};

/// Bytes of each part of a server's error. It may quote a value of any size.
const LONGEST_PART: usize = 2_000;

/// Each text has the cause and the remedy.
#[derive(Debug)]
pub enum Error {
    /// From the server or the connection.
    Driver(tokio_postgres::Error),
    /// A row or a key that can never be sent.
    Row(String),
    /// A fault of the table or the server.
    Outage(String),
    TimedOut(Duration),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Blame {
    /// One of the rows, for good.
    Row,
    /// One of the rows, which may be accepted later.
    RowForNow,
    /// The size of the batch, or a lock.
    Slowness,
    Server,
}

impl Blame {
    pub fn is_on_a_row(self) -> bool {
        matches!(self, Self::Row | Self::RowForNow)
    }

    pub fn fault(self, words: String) -> Fault {
        match self {
            Self::Row => Fault::permanent(words),
            Self::RowForNow => Fault::new(words),
            Self::Slowness | Self::Server => Fault::transient(words),
        }
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Driver(error)
    }
}

impl Error {
    /// What the server said, if this is its answer.
    pub fn refusal(&self) -> Option<&DbError> {
        match self {
            Self::Driver(error) => error.as_db_error(),
            _ => None,
        }
    }

    pub fn blame(&self) -> Blame {
        match self {
            Self::Driver(error) => error.as_db_error().map_or(Blame::Server, |said| judge(said).0),
            Self::Row(_) => Blame::Row,
            Self::Outage(_) => Blame::Server,
            Self::TimedOut(_) => Blame::Slowness,
        }
    }

    /// The cause and the remedy, for an error that cannot quote a tuple.
    pub fn words(&self) -> String {
        self.scrubbed(str::to_owned)
    }

    /// The same, with `scrub` applied to each part that may quote a value.
    pub fn scrubbed(&self, scrub: impl Fn(&str) -> String) -> String {
        match self {
            Self::Driver(error) => match error.as_db_error() {
                Some(said) => format!("{}; {}", quote(said, scrub), judge(said).1),
                None => format!("{}; check the URL, and that the server is up", Fault::from(error)),
            },
            Self::Row(words) => scrub(words),
            Self::Outage(words) => words.clone(),
            Self::TimedOut(time) => format!("no answer in {time:?}; {TOO_SLOW}"),
        }
    }
}

const TOO_SLOW: &str = "check the server and its locks, or raise `Postgres::timeout`";

/// All that the server said of the cause.
fn quote(said: &DbError, scrub: impl Fn(&str) -> String) -> String {
    // The place in a `COPY` is in our own encoding, where `scrub` would not know a value.
    let context = said.where_().unwrap_or_default().split("\nCOPY ").next();
    let context = context.filter(|context| !context.is_empty() && !context.starts_with("COPY "));
    let part = |text: &str| scrub(&text[..text.floor_char_boundary(LONGEST_PART)]);
    let mut words = format!("{} (SQLSTATE {})", part(said.message()), said.code().code());
    for (label, text) in [("detail", said.detail()), ("hint", said.hint()), ("context", context)] {
        if let Some(text) = text {
            words += &format!("; {label}: {}", part(text).replace('\n', " ").trim_end_matches('.'));
        }
    }
    words
}

/// Returns the remedy too. What is not known to be a row's fault is the server's, since waiting
/// loses nothing.
fn judge(said: &DbError) -> (Blame, &'static str) {
    const BAD_ROW: &str = "correct the tuple or the table";
    let (code, routine) = (said.code(), said.routine().unwrap_or_default());
    let has_null_key = said.detail().is_some_and(|detail| detail.ends_with("(null)."));
    match code.code().get(..2).unwrap_or_default() {
        _ if *code == SqlState::QUERY_CANCELED => (Blame::Slowness, TOO_SLOW),
        _ if *code == SqlState::SEQUENCE_GENERATOR_LIMIT_EXCEEDED => {
            (Blame::Server, "widen the sequence and its column")
        }
        "23" if routine == "ExecFindPartition" && !has_null_key => {
            (Blame::Server, "create that partition, or a default one")
        }
        // The row that it refers to may be on its way.
        _ if *code == SqlState::FOREIGN_KEY_VIOLATION => (Blame::RowForNow, BAD_ROW),
        // Row security shares its code with a missing privilege, and a bad `tsvector` with bad SQL.
        "42" if routine == "ExecWithCheckOptions" => (Blame::Row, BAD_ROW),
        _ if *code == SqlState::SYNTAX_ERROR && said.file() != Some("scan.l") => {
            (Blame::RowForNow, BAD_ROW)
        }
        // The server has run out of transaction ids, which it calls a limit.
        "54" if routine.starts_with("GetNew") => (Blame::Server, "vacuum the database"),
        // Two rows for one key, bad data, a constraint, a view's check, or a limit.
        "21" | "22" | "23" | "44" | "54" => (Blame::Row, BAD_ROW),
        "28" | "3D" => (Blame::Server, "check the URL's user, password and database"),
        _ if *code == SqlState::SYNTAX_ERROR => {
            (Blame::Server, "check the query, whose key is written `$1`")
        }
        "3F" | "42" => (
            Blame::Server,
            "check the table, its columns, any key's unique index and this user's rights",
        ),
        // The connection, a standby, a deadlock, resources, a lock, a shutdown or the disk.
        "08" | "25" | "40" | "53" | "55" | "57" | "58" => (Blame::Server, "check the server"),
        // A function may raise an error under any code.
        class if class == "P0" || class == "38" || routine == "exec_stmt_raise" => {
            (Blame::RowForNow, BAD_ROW)
        }
        _ => (Blame::Server, "check the table and the server"),
    }
}
