//! Keeps the user's own `#[derive]`s from clashing with ours.

use std::fs;

use syn::punctuated::Punctuated;
use syn::{Attribute, Path, Token, parse_quote};

const OURS: [&str; 4] = ["Clone", "Debug", "Serialize", "Deserialize"];

/// Removes what `#[tuple]` derives from an attribute below it.
pub fn drop_ours(attr: &mut Attribute) {
    if attr.path().is_ident("derive")
        && let Ok(derives) = attr.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated)
    {
        let is_ours = |path: &Path| {
            path.segments.last().is_some_and(|last| OURS.iter().any(|ours| last.ident == ours))
        };
        let others = derives.iter().filter(|path| !is_ours(path));
        *attr = parse_quote!(#[derive(#(#others),*)]);
    }
}

/// The traits derived above `#[tuple]`.
///
/// The compiler has expanded those attributes already and does not pass them on, so they are read
/// from the source file. Where there is none to read, a clash is left for the compiler to report.
pub fn above() -> Vec<String> {
    let place = proc_macro::Span::call_site();
    let source = place.local_file().and_then(|file| fs::read_to_string(file).ok());
    let source = source.unwrap_or_default();
    let mut lines = source.lines();
    let mut before: Vec<_> = lines.by_ref().take(place.line().saturating_sub(1)).collect();
    let line = lines.next().unwrap_or_default();
    let column = line.char_indices().nth(place.column().saturating_sub(1));
    let (start, rest) = line.split_at(column.map_or(line.len(), |(at, _)| at));
    if !place.source_text().is_some_and(|text| rest.starts_with(&text)) {
        return Vec::new();
    }
    before.push(start);
    trailing_derives(&before)
}

/// The traits derived by the attributes that the lines end with.
fn trailing_derives(lines: &[&str]) -> Vec<String> {
    let code = lines.iter().map(|line| without_comment(line));
    let code: String = code.flat_map(str::split_whitespace).collect();
    let (mut rest, mut derived) = (code.as_str(), Vec::new());
    while let Some((before, attribute)) = last_attribute(rest) {
        if let Some(list) = attribute.strip_prefix("derive(").and_then(|it| it.strip_suffix(')')) {
            let names = list.split(',').filter_map(|path| path.rsplit("::").next());
            derived.extend(names.map(str::to_owned));
        }
        rest = before;
    }
    derived
}

fn without_comment(line: &str) -> &str {
    let is_outside_string = |&at: &usize| line[..at].matches('"').count().is_multiple_of(2);
    let comment = line.match_indices("//").map(|(at, _)| at).find(is_outside_string);
    &line[..comment.unwrap_or(line.len())]
}

/// Splits `before#[attribute]`. An inner attribute, `#![..]`, belongs to no item.
fn last_attribute(code: &str) -> Option<(&str, &str)> {
    let (before, attribute) = code.strip_suffix(']')?.rsplit_once('[')?;
    Some((before.strip_suffix('#')?, attribute))
}

#[cfg(test)]
mod tests {
    use super::trailing_derives;

    #[test]
    fn reads_through_comments_and_other_attributes() {
        let lines =
            ["#[derive(", "Clone, // why", "fmt::Debug)]", "/// Doc.", "#[doc = \"a://b\"]"];
        assert_eq!(trailing_derives(&lines), ["Clone", "Debug"]);
    }

    #[test]
    fn stops_at_the_previous_item() {
        assert!(trailing_derives(&["#[derive(Clone)]", "struct Other([u8; 2]);"]).is_empty());
        assert!(trailing_derives(&["// #[derive(Clone)]"]).is_empty());
    }
}
