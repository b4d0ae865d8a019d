//! The `INSERT`s, for what `COPY` cannot do.

use storm_core::Tuple;

use super::conflict::Duplicates;
use super::row::Rows;
use super::table::Column;
use super::target::Target;
use crate::connection::Connection;
use crate::error::Error;
use crate::records::Records;
use crate::sql::{list, quote};

/// Writes the row at hand, and as many of the next as have its columns. Returns how many it wrote.
pub async fn insert<T: Tuple>(
    connection: &Connection,
    target: &Target,
    duplicates: Option<&Duplicates>,
    rows: &mut Rows<'_, T>,
) -> Result<u64, Error> {
    let (table, positions, mut records) =
        (rows.row.table, rows.row.columns.clone(), Records::default());
    while rows.row.columns == positions {
        records.push(rows.row.texts());
        rows.advance()?;
    }
    let columns: Vec<_> = positions.iter().map(|&at| &table.columns[at]).collect();
    Ok(connection.execute_typed(&sql(target, &columns, duplicates), &records.parameters()).await?)
}

/// Writes the [`Records`] in `$1`, which have these columns.
pub fn sql(target: &Target, columns: &[&Column], duplicates: Option<&Duplicates>) -> String {
    let source = Records::source(&columns.iter().map(|it| &it.sql_type).collect::<Vec<_>>());
    // Values go by position, so that none can clash with `place`.
    let value = |name: &str| {
        columns.iter().position(|column| column.name == name).map(|at| format!("batch.c{at}"))
    };
    let (table, names) = (target.name(), list(columns, |column| quote(&column.name)));
    let values = list(0..columns.len(), |at| format!("batch.c{at}"));
    let insert = format!("INSERT INTO {table} AS stored ({names}) SELECT");
    let Some(key) = &target.key else {
        let ending = match duplicates {
            None => String::new(),
            Some(Duplicates::SameKey) => "ON CONFLICT DO NOTHING".into(),
            Some(Duplicates::SameRow { key, conditions }) => {
                let by_index = key.iter().filter_map(|name| {
                    Some(format!(" AND stored.{} = {}", quote(name), value(name)?))
                });
                // As text, since not every type has `=`.
                format!(
                    "WHERE NOT EXISTS (SELECT FROM {table} AS stored \
                     WHERE ROW({})::text = ROW({values})::text{}{conditions}) ORDER BY place",
                    list(columns, |column| format!("stored.{}", quote(&column.name))),
                    by_index.collect::<String>()
                )
            }
        };
        return format!("{insert} {values} FROM {source} {ending}");
    };

    // The rows of one key are reduced to the one that would be left had each been written in
    // turn. The sort also makes concurrent batches lock their rows in one order.
    let required = |name: &String| value(name).expect("a row has its key and version");
    let (winner, guard) = match &target.version {
        None => ("place DESC".to_owned(), String::new()),
        Some(version) => (
            format!("{} DESC, place", required(version)),
            format!("WHERE stored.{0} IS NULL OR stored.{0} < excluded.{0}", quote(version)),
        ),
    };
    let others = columns.iter().filter(|column| !key.contains(&column.name));
    let changes = list(others, |column| format!("{0} = excluded.{0}", quote(&column.name)));
    let action =
        if changes.is_empty() { "NOTHING".into() } else { format!("UPDATE SET {changes} {guard}") };
    let (key_names, key) = (list(key, quote), list(key, required));
    format!(
        "{insert} DISTINCT ON ({key}) {values} FROM {source} ORDER BY {key}, {winner} \
         ON CONFLICT ({key_names}) DO {action}"
    )
}
