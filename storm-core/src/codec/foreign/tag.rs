//! The byte that begins each self-describing value.

pub const UNIT: u8 = 0;
pub const FALSE: u8 = 1;
pub const TRUE: u8 = 2;
pub const NONE: u8 = 3;
pub const SOME: u8 = 4;
pub const U64: u8 = 5;
pub const I64: u8 = 6;
pub const U128: u8 = 7;
pub const I128: u8 = 8;
pub const F32: u8 = 9;
pub const F64: u8 = 10;
pub const CHAR: u8 = 11;
pub const TEXT: u8 = 12;
pub const BYTES: u8 = 13;
pub const LIST: u8 = 14;
pub const MAP: u8 = 15;
/// Ends a list or a map, whose length serde does not always know beforehand.
pub const END: u8 = 16;
/// Comes before a whole value, or an item, key or value of one, that is not to be shown.
pub const REDACTED: u8 = 17;
