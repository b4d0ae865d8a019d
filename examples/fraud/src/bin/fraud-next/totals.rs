//! Each merchant's running total, and now its largest payment too.

use storm_core::prelude::*;
use storm_macros::{bolt, tuple};
use storm_postgres::{Postgres, PostgresSink};

use crate::tuples::{MerchantTotal, Payment};

#[tuple]
#[derive(Default)]
pub struct Total {
    /// A total that the last release saved starts with 0.
    largest: u64,
    cents: i64,
    payments: i64,
}

#[derive(Clone)]
pub struct Totals;

#[bolt]
impl Totals {
    fn execute(
        &mut self,
        payment: Payment,
        total: &mut State<String, Total>,
        out: &mut Out<MerchantTotal>,
    ) -> Result<(), Fault> {
        let Total { largest, cents, payments } = total.or_default();
        // A call that fails is undone, so a payment that is refused below is not counted.
        *payments += 1;
        *largest = payment.cents.max(*largest);
        let sum = cents.checked_add_unsigned(payment.cents);
        *cents = sum.ok_or_else(|| Fault::permanent("its merchant's total would overflow"))?;
        out.emit(MerchantTotal { merchant: payment.merchant, payments: *payments, cents: *cents });
        Ok(())
    }
}

pub fn table(database: &Postgres) -> PostgresSink<MerchantTotal> {
    PostgresSink::upsert(database, "merchant_totals", ["merchant"]).setup(
        "CREATE TABLE IF NOT EXISTS merchant_totals
            (merchant text PRIMARY KEY, payments bigint NOT NULL, cents bigint NOT NULL)",
    )
}
