//! The types of columns and parameters, as far as they decide how a value is spelt.

use tokio_postgres::types::{self, Type};

use crate::connection::Connection;
use crate::error::Error;

/// The base of a domain, and the element of an array with its delimiter. 0 stands for none.
const PARTS: &str = "SELECT own.typbasetype, own.typtype = 'e', own.typrelid, \
    coalesce(element.oid, 0), coalesce(element.typdelim, ',') \
    FROM pg_type own LEFT JOIN pg_type element ON element.typarray = own.oid \
    WHERE own.oid = $1::oid";
const ATTRIBUTES: &str = "SELECT attname::text, atttypid FROM pg_attribute \
    WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum";

#[derive(Clone, PartialEq)]
pub struct SqlType {
    /// As SQL, quoted by the server.
    pub name: String,
    pub kind: Kind,
}

/// A domain has the kind of its base.
#[derive(Clone, PartialEq)]
pub enum Kind {
    Bool,
    Int2,
    Int4,
    Int8,
    Float4,
    Float8,
    /// Enums too.
    Text,
    Bytea,
    Json,
    Jsonb,
    Uuid,
    Timestamp,
    Timestamptz,
    Interval,
    /// With the delimiter between its elements.
    Array(Box<Kind>, char),
    Composite(Vec<(String, Kind)>),
    Other,
}

impl SqlType {
    /// With no length or precision.
    pub async fn read(connection: &Connection, oid: u32) -> Result<Self, Error> {
        let name =
            connection.ask_one("SELECT format_type($1::oid, -1)", &[&oid.to_string()]).await?;
        Ok(Self { name: name.get(0), kind: Kind::read(connection, oid).await? })
    }
}

impl Kind {
    pub async fn read(connection: &Connection, oid: u32) -> Result<Self, Error> {
        if let Some(kind) = Type::from_oid(oid).and_then(|known| Self::built_in(&known)) {
            return Ok(kind);
        }
        let read = |oid| Box::pin(Self::read(connection, oid));
        let Some(parts) = connection.ask(PARTS, &[&oid.to_string()]).await?.pop() else {
            return Ok(Self::Other);
        };
        Ok(match (parts.get(0), parts.get(1), parts.get::<_, u32>(2), parts.get(3)) {
            (base @ 1.., ..) => read(base).await?,
            (_, true, ..) => Self::Text,
            (_, _, relation @ 1.., _) => {
                let mut attributes = Vec::new();
                for row in connection.ask(ATTRIBUTES, &[&relation.to_string()]).await? {
                    attributes.push((row.get(0), read(row.get(1)).await?));
                }
                Self::Composite(attributes)
            }
            (.., element @ 1..) => {
                let delimiter = char::from(parts.get::<_, i8>(4).cast_unsigned());
                Self::Array(Box::new(read(element).await?), delimiter)
            }
            _ => Self::Other,
        })
    }

    pub fn is_json(&self) -> bool {
        matches!(self, Self::Json | Self::Jsonb)
    }

    fn built_in(known: &Type) -> Option<Self> {
        Some(match *known {
            Type::BOOL => Self::Bool,
            Type::INT2 => Self::Int2,
            Type::INT4 => Self::Int4,
            Type::INT8 => Self::Int8,
            Type::FLOAT4 => Self::Float4,
            Type::FLOAT8 => Self::Float8,
            Type::TEXT | Type::VARCHAR | Type::BPCHAR => Self::Text,
            Type::BYTEA => Self::Bytea,
            Type::JSON => Self::Json,
            Type::JSONB => Self::Jsonb,
            Type::UUID => Self::Uuid,
            Type::TIMESTAMP => Self::Timestamp,
            Type::TIMESTAMPTZ => Self::Timestamptz,
            Type::INTERVAL => Self::Interval,
            _ if matches!(known.kind(), types::Kind::Array(_)) => return None,
            _ => Self::Other,
        })
    }
}
