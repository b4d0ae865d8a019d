use std::time::Duration;

/// Why a call has no answer. Each has the function's name first.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// A bolt failed on one of the request's tuples, or the fold panicked. This has the cause.
    #[error("the request to `{0}` failed: {1}")]
    Failed(String, String),
    /// The same, but the cause is [transient](storm_core::Fault::transient), or a worker was restarted.
    #[error("the request to `{0}` met an outage: {1}; call again later")]
    Outage(String, String),
    /// The request was still in the topology at its deadline.
    #[error(
        "`{0}` had no answer within {1:?}; look for a bolt that is slow or out of reach, or raise \
         its `deadline`"
    )]
    Timeout(String, Duration),
    /// The request never entered the topology.
    #[error(
        "no spout took the request to `{0}` within {1:?}. The topology may be starting, inactive or \
         backpressured; on a cluster, give the spout an executor for each worker"
    )]
    NotTaken(String, Duration),
    /// So many requests are in flight, which is the limit.
    #[error("`{0}` has {1} requests in flight; call again later, or raise its `max_in_flight`")]
    Busy(String, usize),
    /// The function is in no topology, or that ended or rolled back under the request.
    #[error(
        "`{0}` is in no running topology, or that has just ended or rolled back; submit one with its \
         `requests()`, or call again"
    )]
    Unavailable(String),
}
