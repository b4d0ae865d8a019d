//! Reads the format's numbers, text and counts, from bytes that it does not trust.

use super::error::Error;
use super::limits::{MAX_DEPTH, MAX_RESERVED, UNTYPED_LEVELS};
use super::varint;

/// The input that a tuple is read from.
pub struct Decoder<'a> {
    rest: &'a [u8],
    /// How many more levels may be entered.
    levels: u32,
    /// Whether a serde struct may leave out fields that it no longer has.
    pub(crate) may_drop_fields: bool,
}

#[cold]
fn cut_short() -> Error {
    Error::malformed("they end too soon")
}

/// The error for a number, or a variant, that the type does not have.
#[cold]
pub fn out_of_range() -> Error {
    Error::malformed("a number is out of range")
}

/// A number as a narrower type.
#[inline]
pub fn narrow<N: TryFrom<W>, W>(number: W) -> Result<N, Error> {
    N::try_from(number).map_err(|_| out_of_range())
}

impl<'a> Decoder<'a> {
    #[inline]
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, levels: MAX_DEPTH, may_drop_fields: false }
    }

    pub(crate) fn of_earlier_build(bytes: &'a [u8]) -> Self {
        Self { may_drop_fields: true, ..Self::new(bytes) }
    }

    /// One of other bytes, at this one's depth.
    pub(crate) fn beside<'b>(&self, bytes: &'b [u8]) -> Decoder<'b> {
        Decoder { rest: bytes, levels: self.levels, may_drop_fields: self.may_drop_fields }
    }

    /// Reads something by its schema.
    pub(crate) fn untyped<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let levels = std::mem::replace(&mut self.levels, UNTYPED_LEVELS);
        let value = read(self);
        self.levels = levels;
        value
    }

    #[inline]
    pub(crate) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub(crate) fn byte(&mut self) -> Result<u8, Error> {
        self.rest.split_off_first().copied().ok_or_else(cut_short)
    }

    #[inline]
    pub(crate) fn flag(&mut self) -> Result<bool, Error> {
        match self.byte()? {
            0 => Ok(false),
            1 => Ok(true),
            _ => Err(out_of_range()),
        }
    }

    #[inline]
    pub(crate) fn fixed<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(cut_short)?;
        self.rest = rest;
        Ok(*bytes)
    }

    #[inline]
    fn long_unsigned(&mut self) -> Result<u64, Error> {
        let mut padded = [0; 16];
        let bytes = self.rest.first_chunk().unwrap_or_else(|| {
            padded[..self.rest.len()].copy_from_slice(self.rest);
            &padded
        });
        let (number, length) = varint::read(bytes).ok_or_else(out_of_range)?;
        self.rest = self.rest.get(length..).ok_or_else(cut_short)?;
        Ok(number)
    }

    #[inline]
    pub(crate) fn signed(&mut self) -> Result<i64, Error> {
        self.unsigned().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    pub(crate) fn wide_unsigned(&mut self) -> Result<u128, Error> {
        let mut number = 0;
        for at in 0..u128::BITS.div_ceil(7) {
            let byte = self.byte()?;
            let bits = u128::from(byte & 0x7f);
            if bits > u128::MAX >> (7 * at) {
                break;
            }
            number |= bits << (7 * at);
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(out_of_range())
    }

    pub(crate) fn wide_signed(&mut self) -> Result<i128, Error> {
        self.wide_unsigned().map(|zigzag| (zigzag >> 1) as i128 ^ -((zigzag & 1) as i128))
    }

    /// Most lengths and many numbers take one byte.
    #[inline]
    pub fn unsigned(&mut self) -> Result<u64, Error> {
        match self.rest {
            [byte @ ..0x80, rest @ ..] => {
                self.rest = rest;
                Ok(u64::from(*byte))
            }
            _ => self.long_unsigned(),
        }
    }

    #[inline]
    pub(crate) fn char(&mut self) -> Result<char, Error> {
        narrow(narrow::<u32, _>(self.unsigned()?)?)
    }

    /// A count of things that each take a byte or more.
    #[inline]
    fn count(&mut self) -> Result<usize, Error> {
        let count = narrow(self.unsigned()?)?;
        if count <= self.rest.len() { Ok(count) } else { Err(cut_short()) }
    }

    #[inline]
    pub(crate) fn bytes(&mut self) -> Result<&'a [u8], Error> {
        let count = self.count()?;
        self.rest.split_off(..count).ok_or_else(cut_short)
    }

    #[inline]
    pub(crate) fn text(&mut self) -> Result<&'a str, Error> {
        str::from_utf8(self.bytes()?).map_err(|_| Error::malformed("text is not UTF-8"))
    }

    /// Reads something one level down.
    #[inline]
    pub(crate) fn nested<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.levels = self.levels.checked_sub(1).ok_or_else(Error::too_deep)?;
        let value = read(self);
        self.levels += 1;
        value
    }

    #[inline]
    pub(crate) fn items<T>(
        &mut self,
        read: impl Fn(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        self.nested(|input| {
            let count = input.count()?;
            let mut items = Vec::with_capacity(count.min(MAX_RESERVED / size_of::<T>().max(1)));
            for _ in 0..count {
                let before = input.rest.len();
                items.push(read(input)?);
                if input.rest.len() == before {
                    input.byte()?;
                }
            }
            Ok(items)
        })
    }
}
