//! ```text
//! topic `payments` ──> totals ──> table `totals`, table `ledger` and topic `totals`
//!        │               │          └── what these refuse ──> topic `totals.unwritten`
//!        │               └── what overflows ────────────────> topic `payments.refused`
//!        └── what does not decode ──────────────────────────> topic `payments.dead`
//! ```

use storm_core::prelude::*;
use storm_kafka::{Kafka, KafkaSink, KafkaSpout};
use storm_macros::{bolt, topology, tuple};
use storm_postgres::{Postgres, PostgresSink};

const TOTALS: &str = "CREATE TABLE IF NOT EXISTS totals
    (merchant text PRIMARY KEY, payment bigint, count bigint, cents bigint)";
const LEDGER: &str = "CREATE TABLE IF NOT EXISTS ledger
    (merchant text, payment bigint, count bigint, cents bigint)";

#[tuple]
struct Payment {
    id: i64,
    merchant: String,
    cents: i64,
}

#[tuple]
#[derive(Default)]
struct Sum {
    count: i64,
    cents: i64,
}

/// A merchant's sum after one payment.
#[tuple]
struct Total {
    merchant: String,
    payment: i64,
    count: i64,
    cents: i64,
}

#[derive(Clone)]
struct Totals;

#[bolt]
impl Totals {
    fn execute(
        &mut self,
        payment: Payment,
        sum: &mut State<String, Sum>,
        out: &mut Out<Total>,
    ) -> Result<(), Fault> {
        let sum = sum.or_default();
        // A call that fails is undone, so a payment that is refused below is not counted.
        sum.count += 1;
        let cents = sum.cents.checked_add(payment.cents);
        sum.cents = cents.ok_or_else(|| Fault::permanent("the total would overflow"))?;
        let Payment { id, merchant, .. } = payment;
        out.emit(Total { merchant, payment: id, count: sum.count, cents: sum.cents });
        Ok(())
    }
}

pub fn build(kafka: &Kafka, database: &Postgres, tasks: usize) -> Topology {
    let merchant = |total: &Total| total.merchant.clone();
    topology! {
        spout payments(executors = tasks) = KafkaSpout::<Payment>::json(kafka, "payments", "totals");
        bolt totals(executors = tasks) = Totals;
        bolt latest = PostgresSink::upsert(database, "totals", ["merchant"]).setup(TOTALS);
        bolt ledger(executors = tasks) = PostgresSink::insert(database, "ledger").setup(LEDGER);
        bolt topic(executors = tasks) = KafkaSink::json(kafka, "totals").key(merchant);
        bolt dead = KafkaSink::dead_letters(kafka, "payments.dead");
        bolt refused = KafkaSink::json(kafka, "payments.refused");
        bolt unwritten = KafkaSink::json(kafka, "totals.unwritten");

        payments => totals by fields(merchant);
        totals => latest by fields(merchant);
        totals => ledger by fields(merchant);
        totals => topic by fields(merchant);

        // A letter that has nowhere to go ends the run.
        payments.dead_letters => dead by shuffle;
        totals.dead_letters => refused by shuffle;
        latest.dead_letters => unwritten by shuffle;
        ledger.dead_letters => unwritten by shuffle;
        topic.dead_letters => unwritten by shuffle;
    }
}
