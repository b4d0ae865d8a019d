//! The text that has been decoded and not yet cut, with what is wrong in it.
//!
//! Decoding is strict unless asked: a replacement character or a guessed encoding would change
//! results unseen.

use std::collections::VecDeque;
use std::mem;

use encoding_rs::{Decoder, DecoderResult, Encoding};
use memchr::memchr_iter;

use super::block::{Flaw, Malformed, Place, encoded_len};

/// A decoder reports a malformed sequence at most this long after its first byte.
const LOOK_BACK: usize = 8;

pub struct Decoded {
    pub text: String,
    /// Where the text begins.
    pub place: Place,
    decoder: Decoder,
    is_lossy: bool,
    /// By position in the text.
    flaws: VecDeque<(usize, Flaw)>,
    malformed: Vec<Malformed>,
    /// The last bytes that were decoded, in which a malformed sequence may have begun.
    recent: [u8; LOOK_BACK],
}

impl Decoded {
    pub fn new(decoder: Decoder, place: Place, is_lossy: bool) -> Self {
        let (text, flaws, malformed, recent) = Default::default();
        Self { text, place, decoder, is_lossy, flaws, malformed, recent }
    }

    pub fn encoding(&self) -> &'static Encoding {
        self.decoder.encoding()
    }

    pub fn push(&mut self, mut bytes: &[u8], is_last: bool) {
        loop {
            let Self { decoder, text, flaws, recent, .. } = self;
            let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
            text.reserve(room.expect("one read is far too small to overflow"));
            let old = text.len();
            let (result, read) = decoder.decode_to_string_without_replacement(bytes, text, is_last);
            flaws.extend(memchr_iter(0, &text.as_bytes()[old..]).map(|at| (old + at, Flaw::Nul)));
            let fresh = read.min(LOOK_BACK);
            recent.rotate_left(fresh);
            recent[LOOK_BACK - fresh..].copy_from_slice(&bytes[read - fresh..read]);
            let DecoderResult::Malformed(length, after) = result else { return };
            self.stand_in(length, after);
            bytes = &bytes[read..];
        }
    }

    pub fn has_flaws(&self) -> bool {
        !self.flaws.is_empty()
    }

    /// Whether the rest of the line is not worth waiting for. Text in another encoding has a flaw
    /// here and there, and is kept whole for its dead letter.
    pub fn is_binary(&self, most_flaws: usize) -> bool {
        self.flaws.len() > most_flaws || self.flaws.iter().any(|it| matches!(it, (_, Flaw::Nul)))
    }

    /// The first of the flaws before `end`, which are then forgotten.
    #[inline]
    pub fn flaw_before(&mut self, end: usize) -> Option<Flaw> {
        let mut flaw = None;
        while let Some((_, found)) = self.flaws.pop_front_if(|(at, _)| *at < end) {
            flaw.get_or_insert(found);
        }
        flaw
    }

    fn place_of(&self, position: usize, lines_before: u32) -> Place {
        Place {
            offset: self.place.offset + encoded_len(&self.text[..position], self.encoding()),
            line: self.place.line + u64::from(lines_before),
            is_skipping: false,
        }
    }

    /// Takes the text up to `position`, in which so many lines end.
    pub fn take(&mut self, position: usize, lines: u32) -> (String, Vec<Malformed>) {
        if position == 0 {
            return Default::default();
        }
        self.place = self.place_of(position, lines);
        self.flaws.retain(|(at, _)| *at >= position);
        self.flaws.iter_mut().for_each(|(at, _)| *at -= position);
        let taken = self.malformed.partition_point(|it| it.stand_in.start < position);
        let mut later = self.malformed.split_off(taken);
        for Malformed { stand_in, .. } in &mut later {
            *stand_in = stand_in.start - position..stand_in.end - position;
        }
        let rest = self.text.split_off(position);
        (mem::replace(&mut self.text, rest), mem::replace(&mut self.malformed, later))
    }

    /// For `length` malformed bytes, which ended so many bytes ago.
    fn stand_in(&mut self, length: u8, ago: u8) {
        let (at, mut bytes) = (self.text.len(), [0; 4]);
        let sequence = &self.recent[LOOK_BACK - usize::from(length + ago)..][..length.into()];
        bytes[..length.into()].copy_from_slice(sequence);
        let marks = u64::from(length).div_ceil(encoded_len("?", self.encoding()));
        self.text.extend((0..marks).map(|_| '?'));
        self.malformed.push(Malformed { stand_in: at..self.text.len(), bytes, length });
        if !self.is_lossy {
            self.flaws.push_back((at, Flaw::Malformed));
        }
    }
}
