//! A batch as one parameter, which the server unpacks into rows.
//!
//! So no value is ever part of the SQL, and a batch is not held to the protocol's 65,535 parameters.
//! Each value is a JSON string, which the server reads as `COPY` would. A cast would not do: it
//! silently shortens a string that is too long for its type.

use std::fmt;
use std::io::Write;

use bytes::BytesMut;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};

use crate::sql::list;
use crate::types::SqlType;

/// Its `Debug` form, which the driver logs, has no values.
#[derive(Default)]
pub struct Records {
    json: Vec<u8>,
}

impl Records {
    /// The rows of `$1`, as a table called `batch`. Its columns are `c0`, `c1` and so on, and `place`,
    /// which counts the rows from 1.
    pub fn source(types: &[&SqlType]) -> String {
        // For a JSON type, the server would keep the string as a string.
        let read = list(types.iter().enumerate(), |(at, sql_type)| {
            format!("c{at} {}", if sql_type.kind.is_json() { "text" } else { &sql_type.name })
        });
        let parsed =
            list(types.iter().enumerate(), |(at, sql_type)| match sql_type.kind.is_json() {
                true => format!("c{at}::{} AS c{at}", sql_type.name),
                false => format!("c{at}"),
            });
        format!(
            "(SELECT {parsed}, ordinality AS place \
             FROM ROWS FROM (json_to_recordset($1) AS ({read})) WITH ORDINALITY) AS batch"
        )
    }

    /// Adds a row, given the text of each value.
    pub fn push(&mut self, values: impl Iterator<Item = Option<impl AsRef<str>>>) {
        self.json.extend(if self.json.is_empty() { &b"{"[..] } else { b",{" });
        for (at, value) in values.enumerate() {
            _ = write!(self.json, "{}\"c{at}\":", if at == 0 { "" } else { "," });
            _ = serde_json::to_writer(&mut self.json, &value.as_ref().map(AsRef::as_ref));
        }
        self.json.push(b'}');
    }

    pub fn parameters(&self) -> [(&(dyn ToSql + Sync), Type); 1] {
        [(self, Type::JSON)]
    }
}

impl ToSql for Records {
    fn to_sql(
        &self,
        _: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Send + Sync>> {
        [b"[", &self.json[..], b"]"].into_iter().for_each(|part| out.extend_from_slice(part));
        Ok(IsNull::No)
    }

    fn accepts(sql_type: &Type) -> bool {
        *sql_type == Type::JSON
    }

    to_sql_checked!();
}

impl fmt::Debug for Records {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Records").finish_non_exhaustive()
    }
}
