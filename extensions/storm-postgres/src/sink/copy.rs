//! Inserts with `COPY`. It is binary while the values allow, which spares the server the parsing.

use std::pin::pin;

use bytes::Bytes;
use chrono::DateTime;
use futures_util::SinkExt;
use storm_core::Tuple;

use super::cell::{Cell, Store};
use super::row::{Row, Rows};
use super::target::Target;
use crate::connection::Connection;
use crate::database::Server;
use crate::error::Error;
use crate::sql::{list, quote};
use crate::types::Kind;

/// Bytes. The first chunk is small, so that the server starts soon. Later ones double, so that it has
/// work while the task takes in the next batch.
const CHUNKS: (usize, usize) = (32 << 10, 512 << 10);
/// The signature, no flags, and no extension.
const BINARY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
/// Seconds from 1970 to 2000, which the server counts from.
const EPOCH: i64 = 946_684_800;

/// The server heeds no timeout while a `COPY` waits for data. So one whose client is frozen or cut
/// off would keep its keys locked against their replay. Past its timeout it can no longer succeed.
const END_STALLED: &str = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
    WHERE usename = session_user AND datname = current_database() AND starts_with(query, $1) \
    AND state = 'active' AND wait_event = 'ClientRead' AND query_start < now() - $2::interval";

/// Ends the `COPY`s of sinks like this one that have outlived their timeout.
pub async fn end_stalled(connection: &Connection, server: &Server, target: &Target) {
    let timeout = format!("{} ms", server.timeout.as_millis());
    // Without the right to, the keepalives are what ends them.
    _ = connection.ask(END_STALLED, &[&opening(server, target), &timeout]).await;
}

fn opening(server: &Server, target: &Target) -> String {
    format!("COPY /* storm, {:?} */ {} ", server.timeout, target.name())
}

/// Writes the row at hand, and as many of the next as have its columns and suit its format.
pub async fn copy<T: Tuple>(
    connection: &Connection,
    server: &Server,
    target: &Target,
    rows: &mut Rows<'_, T>,
) -> Result<(), Error> {
    let (table, columns) = (rows.row.table, rows.row.columns.clone());
    let is_binary = binary(&rows.row, &mut Vec::new()).is_some();
    let names = list(&columns, |&column| quote(&table.columns[column].name));
    let format = if is_binary { "binary" } else { "text" };
    let sql = format!("{}({names}) FROM STDIN (FORMAT {format})", opening(server, target));
    let mut sink = pin!(connection.copy_in::<_, Bytes>(&sql).await?);
    let mut chunk = if is_binary { BINARY_HEADER.to_vec() } else { Vec::new() };
    let mut limit = CHUNKS.0;
    while rows.row.columns == columns {
        let start = chunk.len();
        if !is_binary {
            text(&rows.row, &mut chunk);
        } else if binary(&rows.row, &mut chunk).is_none() {
            chunk.truncate(start);
            break;
        }
        if chunk.len() >= limit {
            limit = CHUNKS.1.min(2 * limit);
            sink.feed(std::mem::replace(&mut chunk, Vec::with_capacity(2 * limit)).into()).await?;
        }
        rows.advance()?;
    }
    if is_binary {
        chunk.extend((-1_i16).to_be_bytes());
    }
    sink.feed(chunk.into()).await?;
    Ok(sink.finish().await.map(drop)?)
}

fn text(row: &Row<'_>, out: &mut Vec<u8>) {
    for text in row.texts() {
        match text {
            Some(text) => escape(text.as_bytes(), out),
            None => out.extend(b"\\N"),
        }
        out.push(b'\t');
    }
    out.pop();
    out.push(b'\n');
}

fn escape(mut text: &[u8], out: &mut Vec<u8>) {
    while let Some(at) = text.iter().position(|byte| matches!(byte, b'\\' | b'\t' | b'\n' | b'\r'))
    {
        out.extend_from_slice(&text[..at]);
        out.extend(text[at].escape_ascii());
        text = &text[at + 1..];
    }
    out.extend_from_slice(text);
}

/// `None` if a value is not surely what its text would mean. The server then reads the text, or
/// says what is wrong with it.
fn binary(row: &Row<'_>, out: &mut Vec<u8>) -> Option<()> {
    out.extend(i16::try_from(row.cells.len()).ok()?.to_be_bytes());
    let mut cells = row.cells.iter().zip(&row.columns);
    cells.try_for_each(|(cell, &at)| {
        value(cell, &row.table.columns[at].sql_type.kind, &row.store, out)
    })
}

#[inline]
fn value(cell: &Cell, kind: &Kind, store: &Store, out: &mut Vec<u8>) -> Option<()> {
    match (cell, kind) {
        (Cell::Null, _) => out.extend((-1_i32).to_be_bytes()),
        (&Cell::Bool(it), Kind::Bool) => put(&[], &[it.into()], out),
        (&Cell::Int(it), Kind::Int2) => put(&[], &i16::try_from(it).ok()?.to_be_bytes(), out),
        (&Cell::Int(it), Kind::Int4) => put(&[], &i32::try_from(it).ok()?.to_be_bytes(), out),
        (Cell::Int(it), Kind::Int8) => put(&[], &it.to_be_bytes(), out),
        (Cell::F32(it), Kind::Float4) => put(&[], &it.to_be_bytes(), out),
        (Cell::F64(it), Kind::Float8) => put(&[], &it.to_be_bytes(), out),
        (Cell::Bytes(at), Kind::Bytea) => put(&[], &store.bytes[at.clone()], out),
        (Cell::Text(at), _) => {
            let text = &store.text[at.clone()];
            match kind {
                Kind::Text | Kind::Json => put(&[], text.as_bytes(), out),
                // After the format's version.
                Kind::Jsonb => put(&[1], text.as_bytes(), out),
                Kind::Uuid => {
                    put(&[], text.parse::<uuid::fmt::Hyphenated>().ok()?.as_uuid().as_bytes(), out)
                }
                Kind::Timestamptz => put(&[], &microseconds(text)?.to_be_bytes(), out),
                _ => return None,
            }
        }
        _ => return None,
    }
    Some(())
}

#[inline(always)]
fn put(prefix: &[u8], bytes: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&((prefix.len() + bytes.len()) as i32).to_be_bytes());
    out.extend_from_slice(prefix);
    out.extend_from_slice(bytes);
}

/// Rounds as the server does.
fn microseconds(text: &str) -> Option<i64> {
    let time = DateTime::parse_from_rfc3339(text).ok()?;
    let fraction = f64::from(time.timestamp_subsec_nanos()) / 1e9;
    Some((time.timestamp() - EPOCH) * 1_000_000 + (fraction * 1e6).round_ties_even() as i64)
}
