//! What both loops do with one record.

use storm_core::{Context, Fault, catch_panic};

use super::traits::Records;

/// A panic in the connector's hook is reported, and the record is settled all the same.
#[inline(always)]
pub fn settle(records: &mut impl Records, index: usize, ctx: &Context) {
    let hook = catch_panic(|| {
        records.settle(index);
        Ok(())
    });
    hook.unwrap_or_else(|panic| ctx.report_error(panic));
}

/// Why it did not decode. An error names its record, but a panic does not.
pub fn cause(records: &impl Records, index: usize, fault: Fault) -> Fault {
    if fault.is_panic() { locate(records, index, fault) } else { fault }
}

pub fn locate(records: &impl Records, index: usize, fault: Fault) -> Fault {
    match records.describe(index) {
        Some(record) => Fault::new(format_args!("at {record}, {fault}")),
        None => fault,
    }
}
