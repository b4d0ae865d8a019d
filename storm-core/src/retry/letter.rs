use storm_macros::tuple;

/// A tuple that was given up on.
#[tuple]
#[derive(PartialEq, Eq)]
pub struct DeadLetter<T> {
    /// The tuple, as its source gave it or as the bolt received it.
    pub tuple: T,
    /// How many tries it had: none, if the spout could not decode it.
    pub tries: u32,
    /// The bolt that failed it last, if that is known.
    pub component: Option<String>,
    /// Its last failure.
    pub cause: String,
}
