//! What a task does before any tuple flows: it runs the user's setup, and checks that rows could be
//! written.

use std::collections::BTreeSet;

use storm_core::Tuple;

use super::statement;
use super::table::{Table, no_column};
use super::target::Target;
use crate::connection::Connection;
use crate::error::Error;
use crate::records::Records;
use crate::shape::{Shape, plain_fields};

/// The advisory lock that lets one task at a time run its setup: "storm" in ASCII.
const SETUP_LOCK: i64 = 0x73_74_6f_72_6d;
/// The deferrable keys of a table, with their columns.
const DEFERRABLE: &str = "SELECT conname::text, \
    ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = conrelid AND attnum = ANY (conkey)) \
    FROM pg_constraint WHERE conrelid = $1::regclass AND condeferrable AND contype IN ('p', 'u', 'x')";

/// Runs within a transaction.
pub async fn start<T: Tuple>(
    connection: &Connection,
    target: &Target,
    setup: Option<&str>,
) -> Result<Table, Error> {
    if let Some(setup) = setup {
        let ran = take_turn(connection, setup).await;
        ran.map_err(|error| Error::Outage(format!("its `setup` failed: {}", error.words())))?;
    }
    let table = Table::read(connection, &target.name()).await?;
    check_plan::<T>(connection, target, &table).await?;
    check_keys(connection, target).await?;
    let knows_every_field = matches!(Shape::of::<T>(), Shape::Struct(_))
        && plain_fields::<T>().len() == T::FIELDS.len();
    if knows_every_field
        && !table.may_have_triggers
        && let Some(column) = table.required().find(|name| !is_field::<T>(name))
    {
        return Err(unfilled(column));
    }
    Ok(table)
}

/// Runs SQL that two tasks must not run at once. The turn lasts until the transaction ends.
pub async fn take_turn(connection: &Connection, sql: &str) -> Result<(), Error> {
    let locked = format!("SELECT pg_advisory_xact_lock({SETUP_LOCK}); {sql}");
    Ok(connection.batch_execute(&locked).await?)
}

/// Whether `T` declares a field that serde calls this.
pub fn is_field<T: Tuple>(name: &str) -> bool {
    matches!(Shape::of::<T>(), Shape::Struct(names) if names.contains(&name))
}

pub fn unfilled(column: &str) -> Error {
    Error::Outage(format!(
        "the column `{column}` is NOT NULL, and the tuples have no such field; give it a default"
    ))
}

/// Planning finds a missing privilege or unique index, and fires no trigger.
async fn check_plan<T: Tuple>(
    connection: &Connection,
    target: &Target,
    table: &Table,
) -> Result<(), Error> {
    let mut fields: Vec<&str> = plain_fields::<T>();
    fields.extend(target.required());
    fields.sort_unstable();
    fields.dedup();
    let column = |field| match table.position(field) {
        Some(at) => Ok(&table.columns[at]),
        None => Err(Error::Outage(no_column(field))),
    };
    let columns = fields.into_iter().map(column).collect::<Result<Vec<_>, _>>()?;
    if !columns.is_empty() {
        let plan = format!("EXPLAIN {}", statement::sql(target, &columns, None));
        connection.query_typed(&plan, &Records::default().parameters()).await?;
    }
    Ok(())
}

/// `ON CONFLICT` refuses a deferrable key, but only once there is a row.
async fn check_keys(connection: &Connection, target: &Target) -> Result<(), Error> {
    for constraint in connection.ask(DEFERRABLE, &[&target.name()]).await? {
        let (name, columns): (&str, Vec<String>) = (constraint.get(0), constraint.get(1));
        let is_key = |key: &Vec<String>| BTreeSet::from_iter(key) == BTreeSet::from_iter(&columns);
        if target.skips_duplicates || target.key.as_ref().is_some_and(is_key) {
            return Err(Error::Outage(format!(
                "the constraint `{name}` is DEFERRABLE, so it cannot find a row that is there \
                 already; make it NOT DEFERRABLE"
            )));
        }
    }
    Ok(())
}
