/// For what is locked once per tuple, and nearly always by one thread. It is released by a plain
/// store, which halves the cost.
pub type Lock<T> = spin::mutex::SpinMutex<T, spin::Yield>;
pub type Guard<'a, T> = spin::mutex::SpinMutexGuard<'a, T, spin::Yield>;
