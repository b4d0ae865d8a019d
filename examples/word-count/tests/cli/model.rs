//! Random files give the same counts as one loop over their words.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use test_support::seeded;

use crate::support::{count_files, sequential_counts, utf16};

const FRAGMENTS: &[&str] =
    &["a", "B", "é", "語", "🌩", "\u{fffd}", " ", "\t", "\u{85}", "\u{3000}", "\n", "\r\n"];

const ENCODINGS: &[fn(&str) -> Vec<u8>] = &[
    |text| text.into(),
    |text| format!("\u{feff}{text}").into(),
    |text| utf16(&format!("\u{feff}{text}"), u16::to_le_bytes),
    |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
];

/// Repetition makes words, lines and files long enough to straddle pieces and reads.
fn text() -> impl Strategy<Value = String> {
    let run = (vec(select(FRAGMENTS), 1..6), prop_oneof![1..4_usize, 1..8_000_usize]);
    vec(run.prop_map(|(fragments, times)| fragments.concat().repeat(times)), 0..12)
        .prop_map(|runs| runs.concat())
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn the_topology_agrees_with_a_sequential_count(
        files in vec((text(), select(ENCODINGS)), 1..4),
        parallelism in 1..9_usize,
        acking: bool,
    ) {
        let encoded: Vec<_> = files.iter().map(|(text, encode)| encode(text)).collect();
        let parallelism = format!("--parallelism={parallelism}");
        let args: &[&str] = if acking { &[&parallelism] } else { &[&parallelism, "--no-acking"] };
        let run = count_files(&encoded, args);

        let texts: Vec<_> = files.iter().map(|(text, _)| text.as_str()).collect();
        let lines: usize = texts.iter().map(|text| text.lines().count()).sum();
        prop_assert_eq!(run.counts(), sequential_counts(&texts.join("\n")));
        prop_assert_eq!((run.figure("lines"), run.figure("failed")), (lines, 0));
    }
}
