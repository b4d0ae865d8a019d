//! The user's query, checked against the types of the key and the row, and run for many keys.
//!
//! It becomes a lateral subquery over the keys. So the server matches rows to keys, with its own
//! idea of equality, and a `LIMIT` or an aggregate applies to each key.

use serde_value::Value;
use storm_core::Tuple;
use tokio_postgres::Row;

use super::parameters;
use crate::connection::Connection;
use crate::error::Error;
use crate::literal;
use crate::records::Records;
use crate::shape::{Shape, plain_fields};
use crate::sql::{list, quote};
use crate::types::{Kind, SqlType};

#[derive(PartialEq)]
pub struct Query {
    sql: String,
    parameters: Vec<SqlType>,
    pub columns: Vec<(String, SqlType)>,
}

impl Query {
    /// Runs within a transaction.
    pub async fn check<K: Tuple, R: Tuple>(
        connection: &Connection,
        text: &str,
    ) -> Result<Self, Error> {
        let statement = connection.prepare(text).await?;
        let (mut parameters, mut columns) = (Vec::new(), Vec::new());
        for parameter in statement.params() {
            parameters.push(SqlType::read(connection, parameter.oid()).await?);
        }
        for column in statement.columns() {
            let sql_type = SqlType::read(connection, column.type_().oid()).await?;
            columns.push((column.name().to_owned(), sql_type));
        }
        check_key::<K>(&parameters)
            .and_then(|()| check_row::<R>(&columns))
            .map_err(Error::Outage)?;
        // By position, since a query may give two columns one name.
        let names = list(0..columns.len(), |at| quote(at.to_string()));
        let values =
            list(0..columns.len(), |at| format!("to_json(found.{})::text", quote(at.to_string())));
        let sql = format!(
            "SELECT place, {values} FROM {}, LATERAL (SELECT * FROM ({}\n) AS query LIMIT 2) AS found({names})",
            Records::source(&parameters.iter().collect::<Vec<_>>()),
            parameters::as_columns(text)
        );
        let query = Self { sql, parameters, columns };
        // With no keys, this still finds a missing privilege.
        query.run(connection, &Records::default()).await.map(|_| query)
    }

    /// The text of each parameter.
    pub fn spell<K: Tuple>(&self, key: &K) -> Result<Vec<Option<String>>, String> {
        if let [parameter] = &self.parameters[..] {
            return Ok(vec![literal::of(key, &parameter.kind)?]);
        }
        let Ok(Value::Seq(parts)) = serde_value::to_value(key) else {
            return Err("it does not encode as a tuple; use one, such as `(a, b)`".into());
        };
        parts.iter().zip(&self.parameters).map(|(part, it)| literal::of(part, &it.kind)).collect()
    }

    /// Up to two rows for each key. Each has the key's place, from 1, and then its columns as JSON.
    pub async fn run(&self, connection: &Connection, keys: &Records) -> Result<Vec<Row>, Error> {
        Ok(connection.query_typed(&self.sql, &keys.parameters()).await?)
    }
}

fn check_key<K: Tuple>(parameters: &[SqlType]) -> Result<(), String> {
    let is_tuple = K::FIELDS.first().is_some_and(|field| field.name == "0");
    let (parts, shape) = (if is_tuple { K::FIELDS.len() } else { 1 }, Shape::of::<K>());
    match parameters {
        [SqlType { kind: Kind::Array(..), .. }] if !matches!(shape, Shape::List | Shape::Other) => {
            Err("`$1` is an array; write the query for one key, as in `WHERE id = $1`".into())
        }
        _ if parameters.len() != parts => Err(format!(
            "the query has {} parameters, and the key has {parts}; make the key a value for `$1`, \
             or a tuple for `$1`, `$2` and so on",
            parameters.len()
        )),
        _ => Ok(()),
    }
}

fn check_row<R: Tuple>(columns: &[(String, SqlType)]) -> Result<(), String> {
    if columns.is_empty() {
        return Err("the query gives no column; write a SELECT".into());
    } else if let [(name, sql_type)] = columns
        && is_whole_row::<R>(name, &sql_type.kind)
    {
        return check_type(name, sql_type, Shape::of::<R>());
    }
    let fields = match Shape::of::<R>() {
        // Any more names than fields are aliases, which need no column.
        Shape::Struct(names) if names.len() == R::FIELDS.len() => names.to_vec(),
        Shape::Struct(_) => plain_fields::<R>(),
        Shape::Other => return Ok(()),
        _ => return Err("the query gives several columns; make the row's type a struct".into()),
    };
    fields.into_iter().try_for_each(|field| {
        match &columns.iter().filter(|(name, _)| name == field).collect::<Vec<_>>()[..] {
            [(_, sql_type)] => check_type(field, sql_type, Shape::of_field::<R>(field)),
            [] => {
                Err(format!("the query gives no column `{field}`; select it, or name one with AS"))
            }
            _ => Err(format!("the query gives several columns `{field}`; rename one with AS")),
        }
    })
}

/// Whether a query's only column is an `R`, and not the one field of an `R`.
pub fn is_whole_row<R: Tuple>(name: &str, kind: &Kind) -> bool {
    match Shape::of::<R>() {
        Shape::Struct(names) => {
            !names.contains(&name) && (kind.is_json() || matches!(kind, Kind::Composite(_)))
        }
        _ => true,
    }
}

fn check_type(name: &str, sql_type: &SqlType, wanted: Shape) -> Result<(), String> {
    let fits = match (wanted, &sql_type.kind) {
        (Shape::Text | Shape::Other, _) | (_, Kind::Json | Kind::Jsonb) => true,
        (Shape::Bool, kind) => *kind == Kind::Bool,
        (Shape::Integer | Shape::Float, Kind::Int2 | Kind::Int4 | Kind::Int8 | Kind::Other) => true,
        (Shape::Float, kind) => matches!(kind, Kind::Float4 | Kind::Float8),
        (Shape::List, kind) => matches!(kind, Kind::Array(..) | Kind::Bytea | Kind::Other),
        (Shape::Struct(_), kind) => matches!(kind, Kind::Composite(_) | Kind::Other),
        (Shape::Integer, _) => false,
    };
    let SqlType { name: type_name, .. } = sql_type;
    fits.then_some(()).ok_or_else(|| {
        format!("the column `{name}` is {type_name}, which its field cannot hold; cast it, or change the field")
    })
}
