//! A `Drop` may be the user's code, so it may panic.

use storm_core::{Fault, catch_panic};

pub fn drop_catching<T>(value: T) -> Result<(), Fault> {
    catch_panic(|| {
        drop(value);
        Ok(())
    })
}
