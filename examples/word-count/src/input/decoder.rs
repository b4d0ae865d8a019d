//! Strict decoding: a replacement character or a guessed encoding would change the counts unseen.

use anyhow::{Result, bail, ensure};
use encoding_rs::{DecoderResult, UTF_8};

/// Decodes one input: as UTF-8, unless a byte order mark says UTF-16.
pub struct Decoder {
    decoder: encoding_rs::Decoder,
    text: String,
}

impl Decoder {
    pub fn new() -> Self {
        Self { decoder: UTF_8.new_decoder(), text: String::new() }
    }

    /// Decodes the next bytes, which may end inside a character unless they are the last.
    /// `line` is the number of the line that they begin on.
    pub fn decode(&mut self, bytes: &[u8], is_last: bool, line: u64) -> Result<&str> {
        let Self { decoder, text } = self;
        let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
        text.clear();
        text.reserve(room.expect("one read is far too small to overflow"));
        let (result, _) = decoder.decode_to_string_without_replacement(bytes, text, is_last);

        let line_at = |offset: usize| line + text[..offset].matches('\n').count() as u64;
        // UTF-16 without its mark often passes as UTF-8, with a NUL after each letter.
        if let Some(nul) = text.find('\0') {
            bail!(
                "line {} has a NUL character, so this is binary data, UTF-32, or UTF-16 without a \
                 byte order mark; save it as UTF-8 text",
                line_at(nul)
            );
        }
        ensure!(
            result == DecoderResult::InputEmpty,
            "line {} is not valid {}; convert it from its real encoding, as in \
             `iconv -f WINDOWS-1252 -t UTF-8`",
            line_at(text.len()),
            decoder.encoding().name()
        );
        Ok(text)
    }
}
