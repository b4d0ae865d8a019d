//! Each merchant's running total. It has no window, so a late payment counts like any other.

use storm_core::prelude::*;
use storm_macros::{bolt, tuple};
use storm_postgres::{Postgres, PostgresSink};

use crate::tuples::{MerchantTotal, Payment};

#[tuple]
#[derive(Default)]
pub struct Total {
    payments: i64,
    cents: i64,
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
        let Total { payments, cents } = total.or_default();
        // A call that fails is undone, so a payment that is refused below is not counted.
        *payments += 1;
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
