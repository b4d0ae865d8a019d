//! ```text
//! topic `rules` ─────────────────┐
//! topic `payments` ─┬─▶ spend ─▶ check ─▶ topic `alerts`
//!                   └─▶ totals ─────────▶ table `merchant_totals`
//! what is late, malformed or refused ───▶ table `fraud_rejects`
//! ```

use std::time::Duration;

use storm_core::prelude::*;
use storm_kafka::{Kafka, KafkaSink, KafkaSpout};
use storm_macros::topology;
use storm_postgres::Postgres;
use storm_stream::Window;

use crate::rejects::{self, Report};
use crate::rules::{Change, Check};
use crate::totals::{self, Totals};
use crate::tuples::{Alert, Payment};

pub fn build(kafka: &Kafka, database: &Postgres, tasks: usize, idle: Duration) -> Topology {
    let (ten_seconds, five_minutes) = (Duration::from_secs(10), Duration::from_secs(300));
    let add = |sum: &mut u64, payment: Payment| *sum = sum.saturating_add(payment.cents);
    topology! {
        spout payments(executors = tasks, disorder = ten_seconds, idle_after = idle) =
            KafkaSpout::<Payment>::json(kafka, "payments", "fraud").ignore_group_offsets();
        spout rules(read_first = true) =
            KafkaSpout::new(kafka, "rules", "fraud", Change::decode).without_commits();

        bolt spend(executors = tasks) = Window::tumbling(five_minutes).fold(0, add);
        bolt check(executors = tasks) = Check;
        bolt alerts = KafkaSink::json(kafka, "alerts").key(|alert: &Alert| alert.card.clone());
        bolt totals(executors = tasks) = Totals;
        bolt table = totals::table(database);
        bolt report = Report;
        bolt rejects = rejects::table(database);

        payments => spend  by fields(card);
        spend    => check  by fields(key);
        rules    => check  by all;
        check    => alerts by global;
        payments => totals by fields(merchant);
        totals   => table  by global;

        spend.late            => report  by global;
        payments.dead_letters => report  by global;
        rules.dead_letters    => report  by global;
        totals.dead_letters   => report  by global;
        table.dead_letters    => report  by global;
        alerts.dead_letters   => report  by global;
        report                => rejects by global;
    }
}
