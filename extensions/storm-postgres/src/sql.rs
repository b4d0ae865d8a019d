//! Pieces of SQL.

/// A name, taken exactly as it is written.
pub fn quote(name: impl AsRef<str>) -> String {
    format!("\"{}\"", name.as_ref().replace('"', "\"\""))
}

/// With commas between.
pub fn list<I>(items: impl IntoIterator<Item = I>, write: impl Fn(I) -> String) -> String {
    items.into_iter().map(write).collect::<Vec<_>>().join(", ")
}
