//! Writes the format's numbers, text and counts.

use super::error::Error;
use super::limits::MAX_DEPTH;
use super::varint;

/// The output that a tuple is written to.
pub struct Encoder<'a> {
    out: &'a mut Vec<u8>,
    /// How many more levels may be entered.
    levels: u32,
}

impl<'a> Encoder<'a> {
    #[inline]
    pub(crate) fn new(out: &'a mut Vec<u8>) -> Self {
        Self { out, levels: MAX_DEPTH }
    }

    /// How many bytes the output has.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.out.len()
    }

    #[inline]
    pub(crate) fn byte(&mut self, byte: u8) {
        self.out.push(byte);
    }

    #[inline]
    pub(crate) fn fixed<const N: usize>(&mut self, bytes: [u8; N]) {
        self.out.extend_from_slice(&bytes);
    }

    pub(crate) fn insert(&mut self, at: usize, byte: u8) {
        self.out.insert(at, byte);
    }

    pub(crate) fn raw(&mut self, bytes: &[u8]) {
        self.out.extend_from_slice(bytes);
    }

    /// Writes a varint.
    #[inline]
    pub fn unsigned(&mut self, number: u64) {
        if number < 0x80 { self.out.push(number as u8) } else { varint::write(self.out, number) }
    }

    #[inline]
    pub(crate) fn signed(&mut self, number: i64) {
        self.unsigned(((number << 1) ^ (number >> 63)) as u64);
    }

    pub(crate) fn wide_unsigned(&mut self, mut number: u128) {
        while number > u64::MAX.into() {
            self.byte(number as u8 | 0x80);
            number >>= 7;
        }
        self.unsigned(number as u64);
    }

    pub(crate) fn wide_signed(&mut self, number: i128) {
        self.wide_unsigned(((number << 1) ^ (number >> 127)) as u128);
    }

    #[inline]
    pub(crate) fn bytes(&mut self, bytes: &[u8]) {
        self.unsigned(bytes.len() as u64);
        self.out.extend_from_slice(bytes);
    }

    #[inline]
    pub(crate) fn enter(&mut self) -> Result<(), Error> {
        self.levels = self.levels.checked_sub(1).ok_or_else(Error::too_deep)?;
        Ok(())
    }

    #[inline]
    pub(crate) fn leave(&mut self) {
        self.levels += 1;
    }

    /// Writes something one level down.
    #[inline]
    pub(crate) fn nested(
        &mut self,
        write: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.enter()?;
        write(self)?;
        self.leave();
        Ok(())
    }

    /// Every item takes at least a byte, so that a decoder can check the count against its input.
    #[inline]
    pub(crate) fn items<T>(
        &mut self,
        items: impl ExactSizeIterator<Item = T>,
        write: impl Fn(T, &mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.enter()?;
        self.unsigned(items.len() as u64);
        for item in items {
            let start = self.out.len();
            write(item, self)?;
            if self.out.len() == start {
                self.byte(0);
            }
        }
        self.leave();
        Ok(())
    }
}
