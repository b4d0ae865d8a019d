use std::any::Any;
use std::error::Error;
use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// An error from a component, which may say whether trying again can help.
///
/// Methods may return any error that implements `Display`. Return a `Fault` to call an error
/// [permanent](Self::permanent) or [transient](Self::transient). `?` turns a standard error into
/// an ordinary one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault(Arc<Cause>);

#[derive(Debug, Serialize, Deserialize)]
struct Cause {
    message: String,
    severity: Severity,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Severity {
    Ordinary,
    Permanent,
    Transient,
    Panic,
    DataLoss,
}

impl Fault {
    /// An ordinary error: the tuple is worth a limited number of retries.
    pub fn new(cause: impl Display) -> Self {
        Self::with(Severity::Ordinary, &cause)
    }

    /// The tuple will never succeed. From `next_tuple`, this ends the run at once.
    pub fn permanent(cause: impl Display) -> Self {
        Self::with(Severity::Permanent, &cause)
    }

    /// Something other than the tuple is at fault, for now. It uses no retry and ends no run.
    pub fn transient(cause: impl Display) -> Self {
        Self::with(Severity::Transient, &cause)
    }

    /// What the reader loop closes with, if its source had lost data.
    #[doc(hidden)]
    pub fn data_loss(cause: impl Display) -> Self {
        Self::with(Severity::DataLoss, &cause)
    }

    #[doc(hidden)]
    pub fn is_data_loss(&self) -> bool {
        self.0.severity == Severity::DataLoss
    }

    /// Whether it was made by [`permanent`](Self::permanent).
    pub fn is_permanent(&self) -> bool {
        self.0.severity == Severity::Permanent
    }

    /// Whether it was made by [`transient`](Self::transient).
    pub fn is_transient(&self) -> bool {
        self.0.severity == Severity::Transient
    }

    /// Whether it stands for a panic that the runtime caught.
    pub fn is_panic(&self) -> bool {
        self.0.severity == Severity::Panic
    }

    #[cold]
    fn with(severity: Severity, cause: &dyn Display) -> Self {
        Self(Arc::new(Cause { message: format!("{cause:#}"), severity }))
    }

    #[cold]
    pub(crate) fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Self::with(Severity::Panic, &format_args!("panicked: {text}"))
    }

    #[cold]
    pub(crate) fn from_chain(mut error: &dyn Error) -> Self {
        let mut message = error.to_string();
        while let Some(source) = error.source() {
            let cause = source.to_string();
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
            error = source;
        }
        Self::new(message)
    }

    /// Makes one of any error. It keeps a `Fault` as it is, and the sources of a boxed error.
    pub fn from_any(error: &(impl Display + 'static)) -> Self {
        let any: &dyn Any = error;
        if let Some(fault) = any.downcast_ref::<Self>() {
            fault.clone()
        } else if let Some(error) = any.downcast_ref::<Box<dyn Error>>() {
            Self::from_chain(&**error)
        } else if let Some(error) = any.downcast_ref::<Box<dyn Error + Send + Sync>>() {
            Self::from_chain(&**error)
        } else {
            Self::new(error)
        }
    }

    /// The same fault, with the place where it happened before its message.
    #[must_use]
    pub fn within(&self, place: impl Display) -> Self {
        Self::with(self.0.severity, &format_args!("{place}: {self}"))
    }
}

// `Fault` is not an `Error` itself, so it cannot be wrapped in one and lose its severity.
impl<E: Error> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::from_chain(&error)
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

/// Makes a call, and turns a panic in it into a [`Fault`], as the runtime does for a component's
/// methods. A connector uses it to keep a panic in its user's closure to one message.
///
/// # Errors
/// The call's own, or one that [is a panic](Fault::is_panic).
#[inline]
pub fn catch_panic<R>(call: impl FnOnce() -> Result<R, Fault>) -> Result<R, Fault> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| Err(Fault::from_panic(panic)))
}

/// Why a tuple failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Reason {
    /// A bolt returned an error, or gave one to [`Tracked::fail_with`](crate::Tracked::fail_with).
    Error,
    /// A bolt panicked.
    Panic,
    /// A bolt called [`Tracked::fail`](crate::Tracked::fail).
    Failed,
    /// A bolt dropped a [`Tracked`](crate::Tracked) without settling it.
    Dropped,
    /// The tree showed no life for the message timeout, an async call ran out of time, or one of
    /// its tuples was lost with a worker.
    Timeout,
    /// The run ended first: a kill's deadline passed, or an error stopped it.
    Killed,
}

/// What a spout's `fail` is told.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub(crate) reason: Reason,
    pub(crate) component: Option<Arc<str>>,
    pub(crate) fault: Option<Fault>,
    pub(crate) shared: bool,
}

impl Failure {
    pub(crate) fn new(reason: Reason, component: Option<Arc<str>>) -> Self {
        Self { reason, component, fault: None, shared: false }
    }

    #[doc(hidden)]
    pub fn from_fault(fault: Fault, component: Arc<str>) -> Self {
        let reason = if fault.is_panic() { Reason::Panic } else { Reason::Error };
        Self { fault: Some(fault), ..Self::new(reason, Some(component)) }
    }

    /// The tree's tuples were lost between workers.
    pub(crate) fn outage(fault: Fault) -> Self {
        Self { fault: Some(fault), ..Self::new(Reason::Timeout, None) }
    }

    /// Why the tree failed.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The bolt that failed it. For a timeout, the bolt that holds it, if that is known.
    pub fn component(&self) -> Option<&str> {
        self.component.as_deref()
    }

    /// The bolt's error or panic.
    pub fn fault(&self) -> Option<&Fault> {
        self.fault.as_ref()
    }

    /// Whether the bolt said that trying again cannot help.
    pub fn is_permanent(&self) -> bool {
        self.fault().is_some_and(Fault::is_permanent)
    }

    /// Whether the bolt said that the tuple is not at fault.
    pub fn is_transient(&self) -> bool {
        self.fault().is_some_and(Fault::is_transient)
    }

    /// Whether the tuple that failed belonged to other trees too, one of which may be the culprit.
    pub fn is_shared(&self) -> bool {
        self.shared
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bolt = self.component().unwrap_or_default();
        match (self.reason, &self.fault) {
            (_, Some(fault)) if self.component.is_none() => write!(f, "timed out: {fault}"),
            (_, Some(fault)) => write!(f, "in bolt `{bolt}`: {fault}"),
            (Reason::Killed, _) => f.write_str("the run ended before the tuple was processed"),
            (Reason::Timeout, _) if self.component.is_none() => {
                f.write_str("timed out; raise `message_timeout` if a bolt needs longer")
            }
            (Reason::Timeout, _) => write!(
                f,
                "timed out in bolt `{bolt}`; settle tuples sooner, call `hold_for`, or raise \
                 `message_timeout`"
            ),
            (Reason::Dropped, _) => {
                write!(f, "bolt `{bolt}` dropped a `Tracked` tuple; call `ack` or `fail` on it")
            }
            _ => write!(f, "bolt `{bolt}` called `fail`"),
        }
    }
}
