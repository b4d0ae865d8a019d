use std::fmt::{self, Display};

use super::limits::MAX_DEPTH;

const UNREAD: &str = "its `Deserialize` does not read what its `Serialize` wrote: ";

/// Why a tuple could not be encoded or decoded. It names the field, if that is known.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Details>);

#[derive(Debug, thiserror::Error)]
struct Details {
    cause: Cause,
    field: Option<&'static str>,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("it nests more than {MAX_DEPTH} levels deep; keep its parts in a flat list")]
    TooDeep,
    #[error("the bytes are not those of this type: {0}")]
    Malformed(&'static str),
    #[error("{0}; declare the type with `#[tuple]`, or convert it to one that is")]
    Serde(String),
    #[error(
        "`{0}` would cross through serde, where the attributes of a `#[tuple]` type in it could \
         change its value; build it from `Vec`, `Option`, std's maps and other tuples"
    )]
    AlteredBySerde(&'static str),
    #[error("its migration failed: {0}")]
    Migration(String),
}

impl Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.field {
            Some(field) => write!(f, "in `{field}`, {}", self.cause),
            None => self.cause.fmt(f),
        }
    }
}

impl Error {
    /// Whether the tuple nests deeper than [`MAX_DEPTH`]. Even dropping such a tuple may overflow
    /// the stack.
    pub fn is_too_deep(&self) -> bool {
        matches!(self.0.cause, Cause::TooDeep)
    }

    /// For bytes that another build may have written, where the advice for one build does not apply.
    pub(crate) fn without_advice(&self) -> String {
        match &self.0.cause {
            Cause::Serde(message) => message.trim_start_matches(UNREAD).to_owned(),
            _ => self.to_string(),
        }
    }

    fn new(cause: Cause) -> Self {
        Self(Box::new(Details { cause, field: None }))
    }

    #[cold]
    pub(crate) fn too_deep() -> Self {
        Self::new(Cause::TooDeep)
    }

    #[cold]
    pub(crate) fn malformed(what: &'static str) -> Self {
        Self::new(Cause::Malformed(what))
    }

    #[cold]
    pub(crate) fn altered_by_serde(type_name: &'static str) -> Self {
        Self::new(Cause::AlteredBySerde(type_name))
    }

    #[cold]
    pub(crate) fn migration(cause: impl Display) -> Self {
        Self::new(Cause::Migration(cause.to_string()))
    }

    /// Names the innermost field. Serde's messages may quote a value, so a redacted field has none.
    #[cold]
    pub(crate) fn within(mut self, field: &'static str, is_redacted: bool) -> Self {
        self.0.field.get_or_insert(field);
        if is_redacted && let Cause::Serde(message) = &mut self.0.cause {
            *message = "serde failed: <redacted>".into();
        }
        self
    }
}

impl serde::ser::Error for Error {
    #[cold]
    fn custom<M: Display>(message: M) -> Self {
        Self::new(Cause::Serde(format!("its `Serialize` failed: {message}")))
    }
}

impl serde::de::Error for Error {
    #[cold]
    fn custom<M: Display>(message: M) -> Self {
        Self::new(Cause::Serde(format!("{UNREAD}{message}")))
    }
}
