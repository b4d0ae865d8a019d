//! Decides whether an error is a row's fault.

use storm_core::Fault;
use tokio_postgres::Error;
use tokio_postgres::error::{DbError, SqlState};

pub fn of(error: Error) -> Fault {
    let Some(refusal) = error.as_db_error() else {
        let cause = Fault::from(error);
        return Fault::transient(format_args!("{cause}; check the URL, and that the server is up"));
    };
    // The server's detail is left out, as it quotes the whole row, redacted fields and all.
    let cause = format!("{} (SQLSTATE {})", refusal.message(), refusal.code().code());
    let bad_row = format!("{cause}; correct the row or the table");
    match refusal.code().code().get(..2).unwrap_or_default() {
        // The row that it refers to may be on its way.
        _ if *refusal.code() == SqlState::FOREIGN_KEY_VIOLATION => Fault::new(bad_row),
        // Types such as `tsvector` give this for a bad value.
        _ if *refusal.code() == SqlState::SYNTAX_ERROR => Fault::new(cause),
        _ if is_row_security(refusal) => Fault::permanent(bad_row),
        // Bad data, a constraint, a limit, or a view's check.
        "22" | "23" | "54" | "44" => Fault::permanent(bad_row),
        "28" | "3D" => {
            Fault::transient(format_args!("{cause}; check the URL's user, password and database"))
        }
        "3F" | "42" => Fault::transient(format_args!(
            "{cause}; check the table, its columns, the key's unique index and this user's rights"
        )),
        // The connection, a standby, a deadlock, resources, a lock, a shutdown or the disk.
        "08" | "25" | "40" | "53" | "55" | "57" | "58" => {
            Fault::transient(format_args!("{cause}; check the server"))
        }
        _ => Fault::new(bad_row),
    }
}

/// It shares its code with a missing privilege, which is no row's fault.
fn is_row_security(refusal: &DbError) -> bool {
    refusal.routine() == Some("ExecWithCheckOptions")
}
