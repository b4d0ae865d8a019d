//! Makes the parameters of a query for one key into the columns of a batch of keys.

/// Replaces `$1` with `batch.c0`, and so on, and leaves out a final `;`. Strings, quoted names and
/// comments are kept as they are. The server has parsed the query, so they all end.
pub fn as_columns(mut query: &str) -> String {
    let mut rewritten = String::new();
    while !query.is_empty() {
        let (token, rest) = query.split_at(token_length(query).unwrap_or(query.len()));
        match token.strip_prefix('$').and_then(|number| number.parse::<usize>().ok()) {
            Some(number) => rewritten += &format!(" (batch.c{})", number.saturating_sub(1)),
            None if token == ";" => {}
            None => rewritten += token,
        }
        query = rest;
    }
    rewritten
}

/// `None` if the first token takes all of the text.
fn token_length(text: &str) -> Option<usize> {
    let is_in_name =
        |letter: char| letter.is_ascii_alphanumeric() || letter == '_' || !letter.is_ascii();
    let up_to = |from: usize, end: &str| Some(from + text[from..].find(end)? + end.len());
    match text.as_bytes() {
        // A doubled quote is the end of one token, and the start of the next.
        [b'\'' | b'"', ..] => up_to(1, &text[..1]),
        [b'e' | b'E', b'\'', ..] => escaped_string_length(text.as_bytes()),
        [b'-', b'-', ..] => text.find(['\n', '\r']),
        [b'/', b'*', ..] => comment_length(text.as_bytes()),
        [b'$', b'0'..=b'9', ..] => Some(1 + text[1..].find(|it: char| !it.is_ascii_digit())?),
        [b'$', ..] => {
            let tag = up_to(1, "$")?;
            up_to(tag, &text[..tag])
        }
        _ if text.starts_with(is_in_name) => text.find(|it| !is_in_name(it) && it != '$'),
        _ => Some(1),
    }
}

fn escaped_string_length(text: &[u8]) -> Option<usize> {
    let mut at = 2;
    loop {
        match text.get(at..)? {
            [b'\\', ..] | [b'\'', b'\'', ..] => at += 2,
            [b'\'', ..] => return Some(at + 1),
            _ => at += 1,
        }
    }
}

/// Comments nest.
fn comment_length(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        (at, depth) = match text.get(at..)? {
            [b'/', b'*', ..] => (at + 2, depth + 1),
            [b'*', b'/', ..] => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    Some(at)
}
