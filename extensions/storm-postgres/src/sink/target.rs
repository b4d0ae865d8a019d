//! Where rows go, and what happens to a row that is there already.

use storm_core::Fault;

use crate::sql::quote;

/// Bytes. The server would silently shorten a longer name.
const LONGEST_NAME: usize = 63;

#[derive(Clone, Default)]
pub struct Target {
    pub schema: Option<String>,
    pub table: String,
    /// Present for an upsert.
    pub key: Option<Vec<String>>,
    pub version: Option<String>,
    pub skips_duplicates: bool,
}

impl Target {
    pub fn check(&self) -> Result<(), Fault> {
        if self.key.as_ref().is_some_and(Vec::is_empty) {
            return Err(Fault::new("an upsert has no key; name the columns of a unique index"));
        } else if self.version.is_some() && self.key.is_none() {
            return Err(Fault::new("an insert overwrites nothing; use `upsert` with `version`"));
        } else if self.skips_duplicates && self.key.is_some() {
            return Err(Fault::new("an upsert skips nothing; use `insert` with `skip_duplicates`"));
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
        self.schema.iter().chain([&self.table]).map(quote).collect::<Vec<_>>().join(".")
    }

    /// The columns that every row must have a value for.
    pub fn required(&self) -> impl Iterator<Item = &str> {
        self.key.iter().flatten().chain(&self.version).map(String::as_str)
    }
}
