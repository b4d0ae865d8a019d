//! Windows, joins and a fluent chain of steps, on managed state and event time.
