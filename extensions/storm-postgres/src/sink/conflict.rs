//! An insert whose key is taken. After a crash, that is a row that was written and never acked. If
//! the stored row differs, two rows claim one key, and that must not pass in silence.

use tokio_postgres::error::{DbError, SqlState};

use super::target::Target;
use crate::connection::Connection;
use crate::error::Error;

/// A row for each key of the index `$2` in the schema `$1`. `$3` is the sink's table.
const KEYS: &str = "SELECT attname::text, pg_get_indexdef(indexrelid, n, false) AS key, \
    coalesce(attidentity <> '' OR pg_get_expr(adbin, adrelid) LIKE 'nextval(%', false) AS is_serial, \
    pg_get_expr(indpred, indrelid) AS predicate, indimmediate, \
    pg_get_indexdef(indexrelid) LIKE '%NULLS NOT DISTINCT%' AS has_null_keys, \
    $3::regclass IN (SELECT indrelid UNION SELECT pg_partition_ancestors(indrelid)) AS is_own, \
    has_table_privilege($3::regclass, 'SELECT') AS is_readable \
    FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid \
    JOIN pg_namespace ON pg_namespace.oid = relnamespace \
    CROSS JOIN generate_series(1, indnkeyatts::int) AS n \
    LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[n - 1] \
    LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum \
    WHERE nspname = $1 AND relname = $2";

/// Which rows an insert leaves out.
pub enum Duplicates {
    /// Those whose key is taken.
    SameKey,
    /// Those that are stored, with the same value for each field.
    SameRow {
        /// The columns by which an index finds the stored row.
        key: Vec<String>,
        /// SQL that begins with `AND`. It holds for the rows that the index keeps unique: any other
        /// may rightly be there twice.
        conditions: String,
    },
}

pub fn is_conflict(said: &DbError) -> bool {
    [SqlState::UNIQUE_VIOLATION, SqlState::EXCLUSION_VIOLATION].contains(said.code())
}

impl Duplicates {
    /// How to get past a conflict, or `None` if it is the fault of a row.
    pub async fn behind(
        said: &DbError,
        connection: &Connection,
        target: &Target,
        is_field: impl Fn(&str) -> bool,
    ) -> Result<Option<Self>, Error> {
        let Some((schema, index)) = said.schema().zip(said.constraint()) else { return Ok(None) };
        let keys = connection.ask(KEYS, &[schema, index, &target.name()]).await?;
        let Some(index) = keys.first() else { return Ok(None) };
        let (mut key, mut conditions) = (Vec::new(), Vec::new());
        for part in &keys {
            let field = part.get::<_, Option<String>>("attname").filter(|name| is_field(name));
            match field {
                None if part.get("is_serial") => {
                    return Err(Error::Outage(format!(
                        "{}; the sequence of `{}` is behind its rows, so move it on with `setval`",
                        said.message(),
                        part.get::<_, &str>("key")
                    )));
                }
                _ if index.get("has_null_keys") => {}
                Some(name) => key.push(name),
                None => conditions.push(format!("({}) IS NOT NULL", part.get::<_, &str>("key"))),
            }
        }
        conditions.extend(index.get::<_, Option<String>>("predicate"));
        Ok(if target.key.is_some() {
            None
        } else if target.skips_duplicates || !index.get::<_, bool>("is_readable") {
            index.get::<_, bool>("indimmediate").then_some(Self::SameKey)
        } else if index.get("is_own") || (conditions.is_empty() && !key.is_empty()) {
            let conditions = conditions.iter().map(|it| format!(" AND ({it})")).collect();
            Some(Self::SameRow { key, conditions })
        } else {
            None
        })
    }
}
