mod containers;
#[cfg(feature = "serde_json")]
mod json;
mod known;

use std::hint::select_unpredictable;

use compact_str::CompactString;

/// A value that a fields or partial-key grouping can route by.
///
/// Equal keys must write the same thing. `#[tuple(key)]` implements this for a struct or enum.
///
/// ```
/// use storm_core::{Key, KeyHasher};
///
/// struct Host(String);
///
/// impl Key for Host {
///     type Kind = Host;
///
///     fn write_key(&self, hasher: &mut KeyHasher) {
///         self.0.to_lowercase().write_key(hasher);
///     }
/// }
///
/// assert_eq!(KeyHasher::hash(&Host("A.test".into())), KeyHasher::hash(&Host("a.test".into())));
/// ```
#[diagnostic::on_unimplemented(
    message = "a field of type `{Self}` cannot be a grouping key",
    label = "cannot be a key",
    note = "keys are integers, `bool`, `char`, strings, times, addresses, UUIDs, and pairs or collections of keys",
    note = "to make your own type a key, mark it `#[tuple(key)]` or implement `Key`",
    note = "for a float or another crate's type, group by a field that holds its text or a whole number"
)]
pub trait Key {
    /// Keys of one kind reach the same task when their values are equal, so a bolt may join them.
    /// This is usually `Self`.
    type Kind: 'static;

    /// Writes the value.
    fn write_key(&self, hasher: &mut KeyHasher);
}

/// The hash that routes keys. It is the same in every process, platform and release.
///
/// With `mix(a, b)` the XOR of the two halves of the 128-bit product `a × b`, and `P0` to `P3` the
/// first four 64-bit words of the fraction of π (each with its lowest bit set):
///
/// - The state starts at `P0`, and the hash is `mix(state, P3)`.
/// - A number `n` makes the state `mix(state ^ n, P1)`.
/// - Over 16 bytes are written as the number that is their XXH3-64.
/// - Up to 16 bytes make the state `mix(state ^ head, P2 ^ tail) ^ length`. For none,
///   both are 0. For 1 to 3 bytes, `head` is the first, middle and last byte, high to low, and `tail` is 0. From 4 bytes, with
///   `step` 0 below 8 bytes and 4 from there, and `w(i)` the little-endian 32 bits at `i`, `head`
///   is `w(0)` above `w(step)` and `tail` is `w(length - 4)` above `w(length - 4 - step)`.
///
/// Integers, `bool`, `char` and task ids are numbers, sign-extended if they are signed; 128-bit ones
/// are their low, then their high half. Strings are their UTF-8 bytes. A `Vec` or `Option` is its
/// length, then its items. Several fields are written in order, after an enum's variant index.
///
/// | Key | Written as |
/// |---|---|
/// | A pair, or the like | Its parts in order, as several fields are |
/// | An array, a slice or a `VecDeque` | A `Vec` |
/// | `Box`, `Arc`, `Cow`, [`Serde`](crate::Serde) | What it holds |
/// | A set or map | Its length, then the wrapping sum of the hashes of its items, or of its (key, value) pairs |
/// | A time, address or UUID | The [numbers that stand for it](crate::codec::schema::Type::Known). One with a time zone is its `Timestamp` |
/// | A JSON value | 0 for null; 1 and a `bool`; 2 and an integer as an `i128`; 3 and the bits of a float, with -0 as 0; 4 and text; 5 and an array as a `Vec`; 6, an object's length, its keys in order, then their values |
#[derive(Clone, Debug)]
pub struct KeyHasher(u64);

const PI: [u64; 4] =
    [0x243f_6a88_85a3_08d3, 0x1319_8a2e_0370_7345, 0xa409_3822_299f_31d1, 0x082e_fa98_ec4e_6c89];

#[inline]
fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    (product >> 64) as u64 ^ product as u64
}

/// Computes both forms and then selects, since the lengths of words defeat branch prediction.
#[inline(always)]
fn head_and_tail(bytes: &[u8]) -> (u64, u64) {
    let is_short = bytes.len() < 4;
    let byte = |at: usize| u64::from(bytes[at]);
    let short = byte(0) << 16 | byte(bytes.len() / 2) << 8 | byte(bytes.len() - 1);

    let long = select_unpredictable(is_short, &[0; 4][..], bytes);
    let step = usize::from(bytes.len() >= 8) * 4;
    let word = |chunk: Option<&[u8; 4]>| u64::from(u32::from_le_bytes(*chunk.expect("4 bytes")));
    let head = word(long.first_chunk()) << 32 | word(long[step..].first_chunk());
    let tail = word(long.last_chunk()) << 32 | word(long[..long.len() - step].last_chunk());
    (select_unpredictable(is_short, short, head), tail)
}

#[inline(never)]
fn hash_long(bytes: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes)
}

impl Default for KeyHasher {
    #[inline]
    fn default() -> Self {
        Self(PI[0])
    }
}

impl KeyHasher {
    /// The hash of one key.
    #[inline]
    pub fn hash(key: &(impl Key + ?Sized)) -> u64 {
        let mut hasher = Self::default();
        key.write_key(&mut hasher);
        hasher.finish()
    }

    /// Adds a number.
    #[inline]
    pub fn write_number(&mut self, number: u64) {
        self.0 = mix(self.0 ^ number, PI[1]);
    }

    /// Adds bytes, along with how many there are.
    #[inline(always)]
    pub fn write_bytes(&mut self, bytes: &[u8]) {
        let length = bytes.len();
        let (head, tail) = match length {
            0 => (0, 0),
            1..=16 => head_and_tail(bytes),
            _ => return self.write_number(hash_long(bytes)),
        };
        self.0 = mix(self.0 ^ head, PI[2] ^ tail) ^ length as u64;
    }

    /// The hash of what has been written.
    #[inline]
    pub fn finish(&self) -> u64 {
        mix(self.0, PI[3])
    }
}

macro_rules! keys {
    ($($type:ty),* => $kind:ty, |$value:ident, $hasher:ident| $write:expr) => {$(
        #[diagnostic::do_not_recommend]
        impl Key for $type {
            type Kind = $kind;

            #[inline(always)]
            fn write_key(&self, $hasher: &mut KeyHasher) {
                let $value = self;
                $write
            }
        }
    )*};
}

keys!(u64 => Self, |number, hasher| hasher.write_number(*number));
keys!(u8, u16, u32, usize, i8, i16, i32, i64, isize, bool, char => Self,
    |number, hasher| hasher.write_number(*number as u64));
keys!(u128, i128 => Self, |number, hasher| {
    hasher.write_number(*number as u64);
    hasher.write_number((*number >> 64) as u64);
});
keys!(str, String, CompactString => String, |text, hasher| hasher.write_bytes(text.as_bytes()));
keys!(crate::TaskId => Self, |task, hasher| hasher.write_number(task.number().into()));
