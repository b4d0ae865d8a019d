use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use storm_core::Tuple;
use tokio::sync::oneshot;

use crate::fold::{self, Begin};
use crate::queue::{Queue, Ticket};
use crate::{CallError, Replies, Requests};

/// A function that a topology computes. It takes a request `Q`, and folds the replies `R` that come of
/// it into an answer `A`.
///
/// Clones are the same function, and may be called from any thread.
#[must_use]
pub struct Function<Q, R, A> {
    queue: Arc<Queue<Q, A>>,
    begin: Begin<R, A>,
    deadline: Duration,
    max_in_flight: usize,
}

impl<Q: Tuple, R: Tuple, A: Send + 'static> Function<Q, R, A> {
    /// Each request starts with a default `S`. `add` is called with each reply, in no order, and
    /// `finish` once every tuple that came of the request has been processed.
    pub fn new<S: Default + Send + 'static>(
        name: impl Into<String>,
        add: impl Fn(&mut S, R) + Send + Sync + 'static,
        finish: impl Fn(S) -> A + Send + Sync + 'static,
    ) -> Self {
        Self {
            queue: Arc::new(Queue::new(name.into())),
            begin: fold::begin(add, finish),
            deadline: Duration::from_secs(10),
            max_in_flight: 1_024,
        }
    }

    /// How long a call through this handle waits for its answer (10 seconds).
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// How many requests may be in flight from this process before a call through this handle is
    /// refused (1,024). One that has passed its deadline counts until the topology is done with it.
    pub fn max_in_flight(self, max_in_flight: usize) -> Self {
        Self { max_in_flight, ..self }
    }

    /// What it is served as.
    pub fn name(&self) -> &str {
        &self.queue.function
    }

    /// The spout that emits its requests.
    pub fn requests(&self) -> Requests<Q, R, A> {
        Requests::new(self.queue.presence(), self.begin.clone())
    }

    /// The bolt that takes its replies.
    pub fn replies(&self) -> Replies<R> {
        Replies(PhantomData)
    }

    /// Blocks until the answer has come.
    ///
    /// # Errors
    /// If the request fails, passes its deadline or is one too many, or no topology runs it.
    pub fn call(&self, request: Q) -> Result<A, CallError> {
        let (sender, answer) = mpsc::sync_channel(1);
        let ticket =
            self.queue.push(request, self.max_in_flight, move |it| drop(sender.send(it)))?;
        answer.recv_timeout(self.deadline).map_err(|error| match error {
            RecvTimeoutError::Timeout => self.too_late(&ticket),
            RecvTimeoutError::Disconnected => self.unavailable(),
        })?
    }

    /// The same, within a tokio runtime.
    ///
    /// # Errors
    /// As for [`call`](Self::call).
    pub async fn call_async(&self, request: Q) -> Result<A, CallError> {
        let (sender, answer) = oneshot::channel();
        let ticket =
            self.queue.push(request, self.max_in_flight, move |it| drop(sender.send(it)))?;
        let answer = tokio::time::timeout(self.deadline, answer).await;
        answer.map_err(|_| self.too_late(&ticket))?.map_err(|_| self.unavailable())?
    }

    fn too_late(&self, ticket: &Ticket<'_, Q, A>) -> CallError {
        let error = if ticket.withdraw() { CallError::NotTaken } else { CallError::Timeout };
        error(self.name().to_owned(), self.deadline)
    }

    fn unavailable(&self) -> CallError {
        CallError::Unavailable(self.name().to_owned())
    }
}

impl<Q, R, A> Clone for Function<Q, R, A> {
    fn clone(&self) -> Self {
        Self { queue: self.queue.clone(), begin: self.begin.clone(), ..*self }
    }
}

impl<Q, R, A> fmt::Debug for Function<Q, R, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Function").field(&self.queue.function).finish()
    }
}
