//! Text is compared word by word, since others quote a value cut short, escaped or re-cased.

use std::ops::Range;

/// Where the runs of letters and digits are.
pub fn places(text: &str) -> impl Iterator<Item = Range<usize>> {
    words(text).map(|word| {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        start..start + word.len()
    })
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// The words by which a value may be known, in lower case.
pub fn spellings(value: &str) -> Vec<String> {
    let as_bytes = value.as_bytes().escape_ascii().to_string();
    let as_json = value.encode_utf16().map(|unit| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    });
    let as_json: String = as_json.collect();
    // Another spelling of a time has its numbers, but not the `T` and `Z` that join them here.
    let numbers = value.split(|it: char| !it.is_ascii_digit()).filter(|number| number.len() > 1);
    let all = [value, &as_bytes, &as_json].into_iter().flat_map(words).chain(numbers);
    all.map(str::to_lowercase).collect()
}
