//! The statements that write a table.
//!
//! A batch is one JSON parameter, which the server unpacks. So no value is ever part of the SQL,
//! and a batch is not held to the protocol's 65,535 parameters.

use std::collections::BTreeMap;

use serde_value::Value;
use storm_core::Fault;

use crate::row::{self, Row};

/// Bytes. The server would silently shorten a longer name.
const LONGEST_NAME: usize = 63;
/// Bytes of JSON in one statement.
const LARGEST_BATCH: usize = 64 << 20;

/// Lists a table's columns: name, type, and whether it holds bytes.
pub const COLUMNS: &str = "SELECT attname::text, format_type(atttypid, atttypmod), \
    'bytea'::regtype IN (atttypid, typbasetype) \
    FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid \
    WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped";

/// Where rows go, and what happens to a row that is there already.
#[derive(Clone)]
pub struct Target {
    pub schema: Option<String>,
    pub table: String,
    /// Present for an upsert.
    pub key: Option<Vec<String>>,
    pub version: Option<String>,
}

pub struct Column {
    /// As SQL, quoted by the server.
    pub type_name: String,
    pub is_bytea: bool,
}

/// A target, with the columns that the server says it has.
pub struct Table {
    pub target: Target,
    /// See [`row::fixed_fields`].
    pub fixed_fields: Option<Vec<&'static str>>,
    pub columns: BTreeMap<String, Column>,
}

pub struct Statement {
    pub sql: String,
    pub rows: String,
}

impl Target {
    pub fn check(&self) -> Result<(), Fault> {
        if self.key.as_ref().is_some_and(Vec::is_empty) {
            return Err(Fault::new("an upsert has no key; name the columns of a unique index"));
        } else if self.version.is_some() && self.key.is_none() {
            return Err(Fault::new("an insert overwrites nothing; use `upsert` with `version`"));
        }
        let is_bad =
            |name: &&String| !(1..=LONGEST_NAME).contains(&name.len()) || name.contains('\0');
        match self.schema.iter().chain([&self.table]).find(is_bad) {
            Some(name) => Err(Fault::new(format_args!(
                "{name:?} is not a name in PostgreSQL; use 1 to {LONGEST_NAME} bytes, and no NUL"
            ))),
            None => Ok(()),
        }
    }

    /// Its name as SQL.
    pub fn name(&self) -> String {
        list(self.schema.iter().chain([&self.table]), ".", quote)
    }

    /// The columns that every row must have a value for.
    pub fn required(&self) -> impl Iterator<Item = &str> {
        self.key.iter().flatten().chain(&self.version).map(String::as_str)
    }
}

impl Table {
    /// One statement for each run of rows that have the same fields. A field that a row leaves out
    /// then gets its column's default, not a null.
    pub fn statements(&self, rows: &mut [Row]) -> Result<Vec<Statement>, Fault> {
        let runs = rows.chunk_by_mut(|one, other| one.keys().eq(other.keys()));
        runs.map(|run| self.statement(run)).collect()
    }

    fn statement(&self, rows: &mut [Row]) -> Result<Statement, Fault> {
        for name in self.target.required() {
            // Null keys would be merged here, though they are distinct to an index.
            if rows.iter().any(|row| matches!(row.get(name), None | Some(Value::Unit))) {
                return Err(Fault::permanent(format_args!(
                    "a row has no `{name}`; give its key and version a value"
                )));
            }
        }
        let sql = self.sql(rows[0].keys().map(String::as_str))?;
        for (name, _) in self.columns.iter().filter(|(_, column)| column.is_bytea) {
            rows.iter_mut().filter_map(|row| row.get_mut(name)).try_for_each(row::as_bytea)?;
        }
        let rows = serde_json::to_string(rows).map_err(Fault::permanent)?;
        if rows.len() > LARGEST_BATCH {
            // The batch is then halved, so only a row that is too large alone is refused.
            return Err(Fault::permanent("a row is over the limit of 64 MiB of JSON; send less"));
        }
        Ok(Statement { sql, rows })
    }

    /// Writes the rows in `$1`, which have these fields.
    pub fn sql<'a>(&self, fields: impl Iterator<Item = &'a str>) -> Result<String, Fault> {
        let fields: Vec<_> = fields.collect();
        let table = self.target.name();
        if let Some(field) = fields.iter().find(|&&field| !self.columns.contains_key(field)) {
            // If every tuple has the field, it is the table that is at fault.
            let fault =
                if self.fixed_fields.is_some() { Fault::transient } else { Fault::permanent };
            return Err(fault(format!(
                "there is no column `{field}`; add it, or rename or skip the field with `#[serde]`"
            )));
        }
        // Fields go by position in the query, so that none can clash with `place`.
        let alias = |name: &str| {
            format!("c{}", fields.iter().position(|field| *field == name).expect("required"))
        };
        let typed = |name: &str| format!("{} {}", quote(name), self.columns[name].type_name);
        let (names, aliases) = (list(&fields, ", ", quote), list(&fields, ", ", alias));
        let source = format!(
            "{aliases} FROM ROWS FROM (json_to_recordset($1::json) AS ({})) \
             WITH ORDINALITY AS batch({aliases}, place)",
            list(&fields, ", ", typed)
        );
        let insert = format!("INSERT INTO {table} AS stored ({names}) SELECT");
        let Some(key) = &self.target.key else { return Ok(format!("{insert} {source}")) };

        // The rows of one key are reduced to the one that would be left had each been written in
        // turn. The sort also makes concurrent batches lock their rows in one order.
        let (winner, guard) = match &self.target.version {
            None => ("place DESC".to_owned(), String::new()),
            Some(version) => (
                format!("{} DESC, place", alias(version)),
                format!("WHERE stored.{0} IS NULL OR stored.{0} < excluded.{0}", quote(version)),
            ),
        };
        let others = fields.iter().filter(|&field| !key.iter().any(|name| name == field));
        let changes = list(others, ", ", |name| format!("{0} = excluded.{0}", quote(name)));
        let action = if changes.is_empty() {
            "NOTHING".into()
        } else {
            format!("UPDATE SET {changes} {guard}")
        };
        let (key, key_aliases) = (list(key, ", ", quote), list(key, ", ", alias));
        Ok(format!(
            "{insert} DISTINCT ON ({key_aliases}) {source} ORDER BY {key_aliases}, {winner} \
             ON CONFLICT ({key}) DO {action}"
        ))
    }
}

fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn list(
    names: impl IntoIterator<Item: AsRef<str>>,
    between: &str,
    write: impl Fn(&str) -> String,
) -> String {
    names.into_iter().map(|name| write(name.as_ref())).collect::<Vec<_>>().join(between)
}
