use std::any::type_name;

/// Why JSON could not be read or written. It never quotes a redacted value.
///
/// A decoding error is worded to follow "line 7 is".
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub(super) message: String,
    pub(super) is_syntax: bool,
}

impl Error {
    /// Whether the input is not one JSON value at all, as when records are framed in another way.
    /// A value that is JSON but for a `NaN` does not count.
    pub fn is_syntax(&self) -> bool {
        self.is_syntax
    }
}

/// The type's name without its modules.
pub fn name_of<T: ?Sized>() -> String {
    let parts =
        type_name::<T>().split_inclusive(|it: char| !it.is_alphanumeric() && !"_:".contains(it));
    parts.filter_map(|part| part.rsplit("::").next()).collect()
}

/// Puts the field before the cause, unless the path is the whole value's.
pub fn located(path: &str, cause: &str) -> String {
    if path.is_empty() { cause.to_owned() } else { format!("in `{path}`, {cause}") }
}

/// Keeps both ends of a text, which may quote a value of any size.
pub fn shortened(text: &str, most: usize) -> String {
    if text.len() <= most {
        return text.to_owned();
    }
    let (head, tail) =
        (text.floor_char_boundary(most / 2), text.ceil_char_boundary(text.len() - most / 2));
    format!("{}...{}", &text[..head], &text[tail..])
}
