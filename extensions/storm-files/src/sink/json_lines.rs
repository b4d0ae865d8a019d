//! Tuples as lines of JSON.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use serde::de::IgnoredAny;
use storm_core::{Fault, Tuple, json};

use super::append::Tail;

#[inline]
pub fn encode(tuple: &impl Tuple, out: &mut Vec<u8>) -> Result<(), Fault> {
    json::encode(tuple, out).map_err(Fault::permanent)?;
    out.push(b'\n');
    Ok(())
}

/// A last line with no ending is torn if more could follow it in a JSON value.
pub fn tail(file: &mut File) -> io::Result<Tail> {
    let length = file.metadata()?.len();
    let start = end_of_last(file, length, |byte| byte == b'\n')?;
    if start == length {
        return Ok(Tail::Whole);
    }
    // After a power cut, a file may end in zeros where its data was to be.
    let end = end_of_last(file, length, |byte| byte != 0)?;
    let mut parse_with = |more: &[u8]| {
        file.seek(SeekFrom::Start(start))?;
        let line = BufReader::new((&*file).take(end - start).chain(more));
        io::Result::Ok(serde_json::from_reader::<_, IgnoredAny>(line))
    };
    let mut is_torn = end < length || parse_with(b"")?.is_err_and(|error| error.is_eof());
    // The parser calls a number that is cut short invalid, or else takes it for a whole one.
    for more in [&b"0"[..], b"e0"] {
        is_torn |= parse_with(more)?.err().is_none_or(|error| error.is_eof());
    }
    Ok(if is_torn { Tail::Torn(start) } else { Tail::Unended })
}

/// The offset after the last such byte before `end`, or 0.
fn end_of_last(file: &mut File, mut end: u64, is_wanted: fn(u8) -> bool) -> io::Result<u64> {
    let mut buffer = [0; 4_096];
    while end > 0 {
        let start = end.saturating_sub(buffer.len() as u64);
        let chunk = &mut buffer[..(end - start) as usize];
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(chunk)?;
        if let Some(at) = chunk.iter().rposition(|&byte| is_wanted(byte)) {
            return Ok(start + at as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}
