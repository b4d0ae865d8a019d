//! What the server says of the table.

use crate::connection::Connection;
use crate::error::Error;
use crate::types::{Kind, SqlType};

/// Changes with any column. A write holds a lock that keeps it from changing until the commit.
pub const REVISION: &str = "SELECT concat(oid, relhasrules, \
    (SELECT array_agg(xmin::text ORDER BY attnum) FROM pg_attribute WHERE attrelid = pg_class.oid)) \
    FROM pg_class WHERE oid = $1::regclass";
/// `COPY` ignores rules, and is refused by views and under row security.
const TRAITS: &str = "SELECT \
    relkind IN ('r', 'p') AND NOT relhasrules AND NOT row_security_active(oid), \
    relhastriggers OR relhassubclass \
    FROM pg_class WHERE oid = $1::regclass";
const COLUMNS: &str = "SELECT attname::text, format_type(atttypid, atttypmod), atttypid, \
    atthasdef OR attidentity <> '' OR typdefault IS NOT NULL, attnotnull OR typnotnull, \
    attidentity = 'a' OR attgenerated <> '' \
    FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid \
    WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum";

#[derive(Clone, PartialEq)]
pub struct Table {
    pub revision: String,
    pub takes_copy: bool,
    /// Its own or a partition's, which may fill in any column.
    pub may_have_triggers: bool,
    pub columns: Vec<Column>,
}

#[derive(Clone, PartialEq)]
pub struct Column {
    pub name: String,
    pub sql_type: SqlType,
    pub has_default: bool,
    pub is_not_null: bool,
    /// `GENERATED ALWAYS`.
    pub is_generated: bool,
}

impl Table {
    /// `name` is SQL. The revision is read first, so that a change in between is noticed.
    pub async fn read(connection: &Connection, name: &str) -> Result<Self, Error> {
        let revision = connection.ask_one(REVISION, &[name]).await?.get(0);
        let traits = connection.ask_one(TRAITS, &[name]).await?;
        let mut columns = Vec::new();
        for row in connection.ask(COLUMNS, &[name]).await? {
            let kind = Kind::read(connection, row.get(2)).await?;
            columns.push(Column {
                name: row.get(0),
                sql_type: SqlType { name: row.get(1), kind },
                has_default: row.get(3),
                is_not_null: row.get(4),
                is_generated: row.get(5),
            });
        }
        Ok(Self { revision, takes_copy: traits.get(0), may_have_triggers: traits.get(1), columns })
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }

    /// The names of the columns that a row cannot leave out.
    pub fn required(&self) -> impl Iterator<Item = &str> {
        let required = self.columns.iter().filter(|it| it.is_not_null && !it.has_default);
        required.map(|column| column.name.as_str())
    }
}

pub fn no_column(field: &str) -> String {
    format!("there is no column `{field}`; add it, or rename or skip the field with `#[serde]`")
}
