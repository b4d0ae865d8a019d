//! Makes a safe path of a tuple's text. Different texts give different paths.

use std::fmt::{Display, Write};
use std::path::Path;
use std::time::SystemTime;

use compact_str::{CompactString, ToCompactString};
use storm_core::Fault;

use crate::sink::format::Format;

/// File systems allow 255 bytes, and a file's name gets a time, a number and an extension.
const LONGEST_PART: usize = 190;
const LONGEST_PATH: usize = 1_000;

/// Joins the parts with `/`. Each stays one part, and is never hidden, `.` or `..`.
pub fn join(parts: impl IntoIterator<Item = impl Display>) -> Result<CompactString, Fault> {
    let mut path = CompactString::default();
    for part in parts {
        if !path.is_empty() {
            path.push('/');
        }
        let start = path.len();
        escape(&part.to_compact_string(), &mut path);
        if path.len() - start > LONGEST_PART || path.len() > LONGEST_PATH {
            return Err(Fault::permanent(format_args!(
                "a tuple's file name is too long; `named` must give parts of at most \
                 {LONGEST_PART} bytes, and {LONGEST_PATH} in all"
            )));
        }
    }
    if path.is_empty() {
        return Err(Fault::permanent(
            "a tuple has no file name; `named` must give at least one part",
        ));
    }
    Ok(path)
}

/// The last name of a file that is begun now. `start` is its folder and the start of its name.
pub fn of_file(start: &Path, id: &str, number: u64, format: Format) -> String {
    let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let now = jiff::Timestamp::from_second(seconds as i64).unwrap_or_default();
    let (stem, time) =
        (start.file_name().unwrap_or_default().display(), now.strftime("%Y%m%dT%H%M%SZ"));
    format!("{stem}-{time}-{id}-{number:06}.{}", format.extension())
}

/// As in a URL, which is also how Hive and Spark read a partition's name.
fn escape(part: &str, path: &mut CompactString) {
    if part.is_empty() {
        path.push('%');
    }
    let mut copied = 0;
    for (at, byte) in part.bytes().enumerate() {
        let is_special = match byte {
            b'.' | b' ' => at == 0 || at + 1 == part.len(),
            b'/' | b'\\' | b'%' | b':' | b'*' | b'?' | b'"' | b'<' | b'>' | b'|' => true,
            _ => byte.is_ascii_control(),
        };
        if is_special {
            _ = write!(path, "{}%{byte:02X}", &part[copied..at]);
            copied = at + 1;
        }
    }
    path.push_str(&part[copied..]);
}
