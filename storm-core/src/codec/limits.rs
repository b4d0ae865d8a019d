//! What keeps a tuple, or hostile bytes, from exhausting the stack or the memory.

/// How many levels a tuple may nest.
///
/// Each collection, `Box` and `Arc` is a level. Within a type that has only serde's traits, so is
/// each struct, variant and `Some`. This is twice what `serde_json` will parse.
pub const MAX_DEPTH: u32 = 256;

/// The most bytes that a collection reserves on the word of its count, before it has its items.
pub const MAX_RESERVED: usize = 32 << 10;

/// A schema does not show where a `Box` is, so for a value that is read by one, each struct is a level.
pub const UNTYPED_LEVELS: u32 = 4 * MAX_DEPTH;
