//! A key must reach the same task in every release, so the hash may never change.
//!
//! The golden values come from a Python program written from the documentation of `KeyHasher`.

use proptest::prelude::*;
use storm_core::{CompactString, Key, KeyHasher};
use storm_macros::tuple;

#[test]
fn numbers_and_collections_keep_their_hashes() {
    assert_eq!(KeyHasher::hash(&0_u64), 0xc764_95dd_9d5e_99d9);
    assert_eq!(KeyHasher::hash(&1_u8), 0x4075_f848_89a2_f458);
    assert_eq!(KeyHasher::hash(&-1_i32), 0x27f8_b8ab_2270_9428);
    assert_eq!(KeyHasher::hash(&u32::MAX), 0x4333_e244_8173_e735);
    assert_eq!(KeyHasher::hash(&true), 0x4075_f848_89a2_f458);
    assert_eq!(KeyHasher::hash(&'é'), 0x869c_6878_3452_7826);
    assert_eq!(KeyHasher::hash(&-2_i128), 0xfce0_55ae_8450_0732);
    assert_eq!(KeyHasher::hash(&(1_u128 << 64)), 0x5409_4693_b404_927c);
    assert_eq!(KeyHasher::hash(&None::<u8>), 0xc764_95dd_9d5e_99d9);
    assert_eq!(KeyHasher::hash(&Some(7_u8)), 0x1a83_e152_6cf3_9093);
    assert_eq!(KeyHasher::hash(&vec![1_u16, 2, 3]), 0x9d4a_9942_279e_96fc);
}

#[test]
fn text_of_each_length_class_keeps_its_hash() {
    let golden = [
        ("", 0x8c29_f6d2_9be4_2b16),
        ("a", 0xfb64_e1cb_71f7_0b4c),
        ("of", 0xf21c_0b35_06f6_6958),
        ("the", 0xa097_b8b9_9c65_1d4f),
        ("word", 0x7bdc_496a_675a_4e67),
        ("streams", 0x972d_360b_99fc_90c1),
        ("topology", 0xbc62_50b3_bb3a_aefc),
        ("acknowledged", 0xd32b_8699_82c4_ba82),
        ("sixteen bytes ok", 0x67c8_4c63_71b5_81e0),
        ("seventeen bytes o", 0x65cb_a42b_2dd1_8195),
        ("naïve", 0x1e55_6477_630d_fd83),
    ];
    for (text, hash) in golden {
        assert_eq!(KeyHasher::hash(text), hash, "{text:?}");
    }
}

#[test]
fn a_derived_key_is_its_variant_and_then_its_fields() {
    #[tuple(key)]
    enum Owner {
        Nobody,
        Team { name: String, floor: u8 },
    }

    let team = Owner::Team { name: "storm".into(), floor: 7 };
    assert_eq!(KeyHasher::hash(&team), 0x1014_3ff3_252a_cada);
    assert_eq!(KeyHasher::hash(&Owner::Nobody), KeyHasher::hash(&0_u64));
}

/// The documented algorithm, with no thought for speed.
mod specification {
    const P: [u64; 4] = [
        0x243f_6a88_85a3_08d3 | 1,
        0x1319_8a2e_0370_7344 | 1,
        0xa409_3822_299f_31d0 | 1,
        0x082e_fa98_ec4e_6c89 | 1,
    ];

    #[derive(Clone, Debug)]
    pub enum Write {
        Number(u64),
        Bytes(Vec<u8>),
    }

    pub fn hash(writes: &[Write]) -> u64 {
        mix(writes.iter().fold(P[0], step), P[3])
    }

    fn mix(a: u64, b: u64) -> u64 {
        let product = u128::from(a) * u128::from(b);
        (product / (1 << 64)) as u64 ^ (product % (1 << 64)) as u64
    }

    fn step(state: u64, write: &Write) -> u64 {
        match write {
            Write::Number(number) => mix(state ^ number, P[1]),
            Write::Bytes(bytes) if bytes.len() > 16 => {
                step(state, &Write::Number(xxhash_rust::xxh3::xxh3_64(bytes)))
            }
            Write::Bytes(bytes) => {
                let (head, tail) = head_and_tail(bytes);
                mix(state ^ head, P[2] ^ tail) ^ bytes.len() as u64
            }
        }
    }

    fn head_and_tail(bytes: &[u8]) -> (u64, u64) {
        let high_to_low = |positions: &[usize]| {
            positions.iter().fold(0, |number, &at| number * 256 + u64::from(bytes[at]))
        };
        let w = |i| high_to_low(&[i + 3, i + 2, i + 1, i]);
        let (length, step) = (bytes.len(), if bytes.len() < 8 { 0 } else { 4 });
        match length {
            0 => (0, 0),
            1..4 => (high_to_low(&[0, length / 2, length - 1]), 0),
            _ => ((w(0) << 32) + w(step), (w(length - 4) << 32) + w(length - 4 - step)),
        }
    }
}

fn writes() -> impl Strategy<Value = Vec<specification::Write>> {
    let number = any::<u64>().prop_map(specification::Write::Number);
    let bytes = prop::collection::vec(any::<u8>(), 0..24).prop_map(specification::Write::Bytes);
    prop::collection::vec(prop_oneof![number, bytes], 0..5)
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_hasher_follows_its_specification(writes in writes()) {
        let mut hasher = KeyHasher::default();
        for write in &writes {
            match write {
                specification::Write::Number(number) => hasher.write_number(*number),
                specification::Write::Bytes(bytes) => hasher.write_bytes(bytes),
            }
        }
        prop_assert_eq!(hasher.finish(), specification::hash(&writes));
    }

    #[test]
    fn all_string_types_hash_alike(characters in prop::collection::vec(any::<char>(), 0..20)) {
        let text = String::from_iter(characters);
        let hash = KeyHasher::hash(text.as_str());
        prop_assert_eq!(KeyHasher::hash(&CompactString::from(&text)), hash);
        prop_assert_eq!(KeyHasher::hash(&text), hash);
    }
}

#[test]
fn a_compact_string_hashes_alike_wherever_it_keeps_its_text() {
    const TEXT: &str = "the quick brown fox jumps over it";
    for length in 0..=TEXT.len() {
        let text = &TEXT[..length];
        // Shortening leaves old bytes behind the text, and leaves long text where it was.
        let shortened = |mut whole: CompactString| {
            whole.truncate(length);
            whole
        };
        let forms = [
            CompactString::new(text),
            shortened(CompactString::new(&TEXT[..length.max(24)])),
            shortened(CompactString::new(TEXT)),
            shortened(CompactString::const_new(TEXT)),
        ];
        assert_eq!(forms.map(|it| KeyHasher::hash(&it)), [KeyHasher::hash(text); 4], "{text:?}");
    }
}

#[test]
fn the_boundary_between_items_counts() {
    let hash = |items: [&str; 2]| KeyHasher::hash(&items.map(String::from).to_vec());
    assert_ne!(hash(["ab", "c"]), hash(["a", "bc"]));
    assert_ne!(hash(["a", ""]), hash(["", "a"]));
}

/// Holds every task to within five standard deviations of its share, for a fields grouping, which
/// reads the high bits, and for a custom one that takes a remainder.
fn assert_even<K: Key>(keys: impl Iterator<Item = K>) {
    let hashes: Vec<_> = keys.map(|key| u128::from(KeyHasher::hash(&key))).collect();
    let by_high_bits: fn(u128, u128) -> u128 = |hash, tasks| (hash * tasks) >> 64;
    for place in [by_high_bits, |hash, tasks| hash % tasks] {
        for tasks in [2, 3, 4, 7, 16, 64] {
            let mut counts = vec![0_u32; tasks];
            hashes.iter().for_each(|&hash| counts[place(hash, tasks as u128) as usize] += 1);
            let share = hashes.len() as f64 / tasks as f64;
            let is_fair = |&count: &u32| (f64::from(count) - share).abs() < 5.0 * share.sqrt();
            assert!(counts.iter().all(is_fair), "{counts:?}");
        }
    }
}

#[test]
fn sequential_integers_spread_evenly() {
    assert_even(0..20_000_u64);
    assert_even(-10_000..10_000_i32);
}

#[test]
fn multiples_of_a_power_of_two_spread_evenly() {
    assert_even((0..20_000_u64).map(|number| number * 1024));
    assert_even((0..20_000_u64).map(|number| number << 32));
}

#[test]
fn short_words_spread_evenly() {
    let extend = |word: String| ('a'..='z').map(move |letter| format!("{word}{letter}"));
    assert_even(extend(String::new()).flat_map(extend).flat_map(extend));
    assert_even((0..20_000).map(|number| format!("user-{number}")));
}
