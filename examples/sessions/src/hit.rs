//! A line of an access log, in the common or the combined format.

use storm_core::Timestamp;
use storm_macros::tuple;

/// One request.
#[tuple]
pub struct Hit {
    /// The user who was signed in, or else the client's address.
    pub visitor: String,
    #[time]
    pub at: Timestamp,
    pub bytes: u64,
}

const FORMAT: &str = r#"expected `HOST - USER [TIME] "REQUEST" STATUS BYTES`"#;

/// Reads `192.0.2.7 - ada [02/Jan/2027:10:00:00 +0100] "GET / HTTP/1.1" 200 512`, whatever follows.
pub fn parse(line: &str) -> Result<Option<Hit>, String> {
    // Servers escape it, so what follows one is another request.
    if line.trim_end().contains('\r') {
        return Err("it has a carriage return; lines must end in LF or CRLF".into());
    }
    let [address, user, time, status, bytes] = split(line).ok_or(FORMAT)?;
    let time = jiff::Timestamp::strptime("%d/%b/%Y:%H:%M:%S %z", time)
        .map_err(|_| format!("`{time}` is not a time such as `02/Jan/2027:10:00:00 +0100`"))?;
    status.parse::<u16>().map_err(|_| format!("`{status}` is not a status"))?;
    let bytes = match bytes {
        "-" => 0,
        _ => bytes.parse().map_err(|_| format!("`{bytes}` is not a number of bytes"))?,
    };
    // Apache writes an empty name as a pair of quotes.
    let visitor = if matches!(user, "-" | "\"\"") { address } else { user };
    Ok(Some(Hit {
        visitor: visitor.into(),
        at: Timestamp::from_millis(time.as_millisecond()),
        bytes,
    }))
}

fn split(line: &str) -> Option<[&str; 5]> {
    let (address, rest) = line.split_once(' ')?;
    let (_identity, rest) = rest.split_once(' ')?;
    // A name may have spaces and brackets.
    let (user_and_time, rest) = rest.split_once("] \"")?;
    let (user, time) = user_and_time.rsplit_once(" [")?;
    let mut is_escaped = false;
    let (_request, rest) = rest.split_once(|it| {
        let is_end = it == '"' && !is_escaped;
        is_escaped = it == '\\' && !is_escaped;
        is_end
    })?;
    let mut numbers = rest.split_whitespace();
    Some([address, user, time, numbers.next()?, numbers.next()?])
}
