use std::collections::BTreeSet;
use std::fmt;

use regex_lite::Regex;
use storm_core::Fault;

const LONGEST_NAME: usize = 249;

/// The topics that a spout reads. One name, an array or `Vec` of names, or a
/// [pattern](Self::matching) will do.
#[derive(Clone, Debug)]
pub struct Topics(pub(crate) Selection);

#[derive(Clone, Debug)]
pub enum Selection {
    Names(BTreeSet<String>),
    /// A wrong pattern is refused when the task starts, as a wrong name is.
    Pattern(String, Result<Regex, regex_lite::Error>),
}

impl Topics {
    /// Every topic whose whole name matches this regular expression, including those that are made
    /// later. Kafka's own topics, which begin with `__`, are left out.
    ///
    /// ```
    /// # use storm_kafka::{Kafka, KafkaSpout, Topics};
    /// let topics = Topics::matching(r"readings\.site-\d+");
    /// let spout = KafkaSpout::<f64>::json(&Kafka::new("localhost:9092"), topics, "archiver");
    /// ```
    pub fn matching(pattern: &str) -> Self {
        let regex = Regex::new(pattern).and_then(|_| Regex::new(&format!("^(?:{pattern})$")));
        Self(Selection::Pattern(pattern.to_owned(), regex))
    }

    pub(crate) fn check(&self) -> Result<(), Fault> {
        match &self.0 {
            Selection::Names(names) if names.is_empty() => {
                Err(Fault::new("a Kafka spout's list of topics is empty; name at least one"))
            }
            Selection::Names(names) => names.iter().try_for_each(|name| {
                check_name(name).map_err(|fault| {
                    Fault::new(format_args!(
                        "{fault}. For several topics give an array, or `Topics::matching`"
                    ))
                })
            }),
            Selection::Pattern(pattern, Err(error)) => Err(Fault::new(format_args!(
                "the pattern of topics `{pattern}` is no regular expression: {error}; write `.*` \
                 for any text"
            ))),
            Selection::Pattern(..) => Ok(()),
        }
    }

    pub(crate) fn includes(&self, topic: &str) -> bool {
        match &self.0 {
            Selection::Names(names) => names.contains(topic),
            Selection::Pattern(_, regex) => {
                !topic.starts_with("__") && regex.as_ref().is_ok_and(|regex| regex.is_match(topic))
            }
        }
    }

    /// `None` for a pattern.
    pub(crate) fn names(&self) -> Option<&BTreeSet<String>> {
        if let Selection::Names(names) = &self.0 { Some(names) } else { None }
    }
}

pub fn check_name(topic: &str) -> Result<(), Fault> {
    let is_legal = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    if (1..=LONGEST_NAME).contains(&topic.len()) && topic.chars().all(is_legal) {
        return Ok(());
    }
    Err(Fault::new(format_args!(
        "{topic:?} is not a topic's name; use 1 to {LONGEST_NAME} letters, digits, `.`, `_` or `-`"
    )))
}

impl<S: AsRef<str> + ?Sized> From<&S> for Topics {
    fn from(name: &S) -> Self {
        [name].into()
    }
}

impl From<String> for Topics {
    fn from(name: String) -> Self {
        [name].into()
    }
}

impl<S: AsRef<str>, const N: usize> From<[S; N]> for Topics {
    fn from(names: [S; N]) -> Self {
        Vec::from(names).into()
    }
}

impl<S: AsRef<str>> From<Vec<S>> for Topics {
    fn from(names: Vec<S>) -> Self {
        Self(Selection::Names(names.iter().map(|name| name.as_ref().to_owned()).collect()))
    }
}

impl fmt::Display for Topics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Selection::Names(names) => {
                let plural = if names.len() == 1 { "" } else { "s" };
                let names: Vec<_> = names.iter().map(String::as_str).collect();
                write!(f, "topic{plural} `{}`", names.join("`, `"))
            }
            Selection::Pattern(pattern, _) => write!(f, "topics matching `{pattern}`"),
        }
    }
}
