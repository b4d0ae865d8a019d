use std::time::Duration;

/// Nanoseconds since the run began, or a length of time.
pub type Nanos = u64;

/// Converts a length of time, saturating at 584 years.
pub fn nanos(time: Duration) -> Nanos {
    time.as_nanos().try_into().unwrap_or(Nanos::MAX)
}
