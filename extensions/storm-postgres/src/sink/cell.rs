//! One value of a row. Plain ones stay as they are, so that `COPY` can send them in binary.

use std::borrow::Cow;
use std::ops::Range;

use serde::Serialize;

use super::visit::{Scalar, Stop, Visited, Visitor, visit};
use crate::literal;
use crate::types::Kind;

/// The ranges are of a [`Store`].
pub enum Cell {
    Null,
    Bool(bool),
    Int(i64),
    F32(f32),
    F64(f64),
    Text(Range<usize>),
    Bytes(Range<usize>),
}

/// The text and the bytes of one row's cells.
#[derive(Default)]
pub struct Store {
    pub text: String,
    pub bytes: Vec<u8>,
}

impl Store {
    /// An error is the cause and the remedy.
    #[inline]
    pub fn add<V: Serialize + ?Sized>(&mut self, value: &V, kind: &Kind) -> Result<Cell, String> {
        let start = self.bytes.len();
        let strings_are_text = !kind.is_json() || literal::strings_hold_json::<V>();
        let mut plain = Plain { store: self, kind, strings_are_text, cell: None };
        match (visit(value, &mut plain), plain.cell) {
            (Ok(()), Some(cell)) => Ok(cell),
            (Ok(()), None) => Ok(Cell::Bytes(start..self.bytes.len())),
            (Err(_), _) => {
                Ok(literal::of(value, kind)?.map_or(Cell::Null, |it| self.add_text(&it)))
            }
        }
    }

    /// What the column's type reads, or `None` for `NULL`.
    pub fn text_of(&self, cell: &Cell) -> Option<Cow<'_, str>> {
        Some(match cell {
            Cell::Null => return None,
            Cell::Bool(it) => if *it { "true" } else { "false" }.into(),
            Cell::Int(it) => it.to_string().into(),
            Cell::F32(it) => literal::of_float(it).into(),
            Cell::F64(it) => literal::of_float(it).into(),
            Cell::Text(at) => self.text[at.clone()].into(),
            Cell::Bytes(at) => literal::of_bytes(&self.bytes[at.clone()]).into(),
        })
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.bytes.clear();
    }

    fn add_text(&mut self, text: &str) -> Cell {
        self.text += text;
        Cell::Text(self.text.len() - text.len()..self.text.len())
    }
}

/// A short cut past [`literal::of`]. It declines whatever is not simple, and any mistake.
struct Plain<'a> {
    store: &'a mut Store,
    kind: &'a Kind,
    strings_are_text: bool,
    /// `None` for bytes, which are in the store.
    cell: Option<Cell>,
}

impl Visitor for Plain<'_> {
    #[inline]
    fn scalar(&mut self, scalar: Scalar<'_>) -> Visited {
        self.cell = Some(match (scalar, self.kind) {
            (Scalar::Null, _) => Cell::Null,
            (Scalar::Bytes(bytes), Kind::Bytea) => {
                self.store.bytes.extend_from_slice(bytes);
                return Ok(());
            }
            (_, Kind::Bytea) => return Err(Stop::Declined),
            (Scalar::Bool(it), _) => Cell::Bool(it),
            (Scalar::Int(it), _) => Cell::Int(it),
            (Scalar::Wide(digits), _) => self.store.add_text(digits),
            (Scalar::F32(it), kind) if !kind.is_json() => Cell::F32(it),
            (Scalar::F64(it), kind) if !kind.is_json() => Cell::F64(it),
            (Scalar::Variant(name), Kind::Json | Kind::Jsonb) => {
                self.store.add_text(&serde_json::Value::from(name).to_string())
            }
            (Scalar::Text(text) | Scalar::Variant(text), kind) if self.strings_are_text => {
                self.store.add_text(literal::of_text(text, kind).map_err(|_| Stop::Declined)?)
            }
            _ => return Err(Stop::Declined),
        });
        Ok(())
    }

    fn list(&mut self) -> Visited {
        if matches!(self.kind, Kind::Bytea) { Ok(()) } else { Err(Stop::Declined) }
    }

    #[inline]
    fn element<V: Serialize + ?Sized>(&mut self, value: &V) -> Visited {
        visit(value, &mut self.store.bytes)
    }
}

impl Visitor for Vec<u8> {
    #[inline]
    fn scalar(&mut self, scalar: Scalar<'_>) -> Visited {
        let Scalar::Int(number) = scalar else { return Err(Stop::Declined) };
        self.push(number.try_into().map_err(|_| Stop::Declined)?);
        Ok(())
    }
}
