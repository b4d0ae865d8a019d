//! Reads a `storm.yaml`. Nested maps become dotted keys.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde_json::Value;
use serde_saphyr::Spanned;

use super::yaml::{Node, parse};
use super::{Entry, keys};
use crate::diagram::visible;
use crate::error::Error;

/// Storm's own defaults.yaml, with every key and its comments, is about 20 KB.
const LARGEST_FILE: u64 = 1 << 20;

pub fn read(path: &Path) -> Result<Vec<Entry>, Error> {
    let file = visible(&path.to_string_lossy());
    let wrong = |problem: String| Error::usage(visible(&format!("{file}: {problem}")));
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|opened| opened.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
        .map_err(|cause| wrong(format!("the settings file cannot be read: {cause}")))?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(wrong("a settings file may have at most 1 MiB; is this the right one?".into()));
    }
    let pairs = match parse(&bytes).map_err(|error| wrong(explain(&error)))? {
        Node::Map(pairs) => pairs,
        Node::Scalar(None) => Vec::new(),
        _ => return Err(wrong("write settings as `key: value` lines, with the space".into())),
    };

    let (mut entries, mut lines) = (Vec::new(), BTreeMap::new());
    for (key, line, value) in flatten("", pairs) {
        if let Some(first) = lines.insert(key.clone(), line) {
            return Err(wrong(format!("`{key}` is set on lines {first} and {line}; keep one")));
        }
        entries.push(Entry { key, value, origin: format!("{file}:{line}") });
    }
    Ok(entries)
}

fn explain(error: &serde_saphyr::Error) -> String {
    use serde_saphyr::Error::{DuplicateMappingKey, IOError, MultipleDocuments};
    match error {
        DuplicateMappingKey { key: Some(key), location } => {
            format!("`{key}` is set again on line {}; keep one", location.line())
        }
        MultipleDocuments { .. } => "it must be one YAML document; remove the inner `---`".into(),
        IOError { cause } => format!("it is not text ({cause}); save it as UTF-8"),
        _ => {
            let cause = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            format!("it is not valid YAML: {cause}")
        }
    }
}

fn flatten(prefix: &str, pairs: Vec<(Spanned<String>, Node)>) -> Vec<(String, u64, Value)> {
    let entries = pairs.into_iter().flat_map(|(name, node)| {
        let key = format!("{prefix}{}", name.value);
        match node {
            Node::Map(inner) if !keys::is_storms(&key) => flatten(&format!("{key}."), inner),
            node => vec![(key, name.referenced.line(), node.into())],
        }
    });
    entries.collect()
}
