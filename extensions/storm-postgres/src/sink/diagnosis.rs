//! Looks closer at a row that is refused alone, before its tuple fails.

use tokio_postgres::error::{DbError, SqlState};

use super::row::Row;
use super::start::unfilled;
use super::table::Table;
use crate::connection::Connection;
use crate::error::Error;
use crate::records::Records;

/// A column of the table `$1` that is too narrow for the sequence in its default.
const OUTGROWN: &str = "SELECT attname::text FROM pg_attribute \
    JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum \
    JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = pg_attrdef.oid \
    JOIN pg_class ON refclassid = 'pg_class'::regclass AND pg_class.oid = refobjid \
    JOIN pg_namespace ON pg_namespace.oid = relnamespace \
    JOIN pg_sequences ON schemaname = nspname AND sequencename = relname \
    WHERE attrelid = $1::regclass AND last_value > \
    CASE atttypid WHEN 'int2'::regtype THEN 32767 WHEN 'int4'::regtype THEN 2147483647 END";
/// Whether row security lets this user insert nothing at all into the table `$1`.
const HAS_NO_POLICY: &str = "SELECT row_security_active($1::regclass) AND NOT EXISTS ( \
    SELECT FROM pg_policy, unnest(polroles) AS role \
    WHERE polrelid = $1::regclass AND polpermissive AND polcmd IN ('a', '*') \
    AND CASE role WHEN 0 THEN true ELSE pg_has_role(role, 'USAGE') END)";

/// Some faults of a table have the codes of a bad row. `name` is SQL, and `could_fill` tells the
/// columns that a tuple could have filled.
pub async fn check_table(
    said: &DbError,
    connection: &Connection,
    name: &str,
    table: &Table,
    could_fill: impl Fn(&str) -> bool,
) -> Result<(), Error> {
    if *said.code() == SqlState::NOT_NULL_VIOLATION {
        let follows_row = |name: &str| {
            could_fill(name)
                || table.position(name).is_some_and(|at| table.columns[at].is_generated)
        };
        // For a domain, the server names no column.
        let column = said.column().or_else(|| table.required().find(|name| !follows_row(name)));
        return column.filter(|name| !follows_row(name)).map_or(Ok(()), |name| Err(unfilled(name)));
    } else if is_narrowing(said)
        && let Some(column) = connection.ask(OUTGROWN, &[name]).await?.pop()
    {
        return Err(Error::Outage(format!(
            "the sequence of `{}` has outgrown it; widen the column",
            column.get::<_, &str>(0)
        )));
    } else if *said.code() == SqlState::INSUFFICIENT_PRIVILEGE
        && connection.ask_one(HAS_NO_POLICY, &[name]).await?.get(0)
    {
        let words = "it has row security, and no policy lets this user insert; create one";
        return Err(Error::Outage(words.into()));
    }
    Ok(())
}

/// Whether [`check_table`] tells a bad row from a bad table only by asking the server afterwards.
pub fn rests_on_catalogue(said: &DbError) -> bool {
    is_narrowing(said) || *said.code() == SqlState::INSUFFICIENT_PRIVILEGE
}

fn is_narrowing(said: &DbError) -> bool {
    matches!(said.routine(), Some("int84" | "int82"))
}

/// The field that its column's type refuses in this way. The server does not say, so each is sent
/// alone.
pub async fn bad_field<'a>(
    said: &DbError,
    connection: &Connection,
    row: &Row<'a>,
) -> Option<&'a str> {
    // The constraints of a table name it.
    if said.table().is_some() {
        return None;
    }
    for (cell, &column) in row.cells.iter().zip(&row.columns) {
        let (column, mut records) = (&row.table.columns[column], Records::default());
        records.push([row.store.text_of(cell)].into_iter());
        let sql = format!("SELECT c0::text FROM {}", Records::source(&[&column.sql_type]));
        let error = connection.execute_typed(&sql, &records.parameters()).await.err();
        if error.is_some_and(|error| error.code() == Some(said.code())) {
            return Some(&column.name);
        }
    }
    None
}
