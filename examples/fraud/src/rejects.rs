//! Whatever is late, malformed or refused is reported, and becomes a row of `fraud_rejects`.

use storm_core::prelude::*;
use storm_kafka::Record;
use storm_local::DeadLetter;
use storm_macros::{bolt, tuple};
use storm_postgres::{Postgres, PostgresSink};

use crate::tuples::{Alert, MerchantTotal, Payment};

#[tuple]
pub struct Reject {
    kind: String,
    cause: String,
    content: String,
}

fn reject(kind: &str, cause: &str, content: &str, ctx: &Context) -> Reject {
    ctx.report_error(format_args!("{cause}; see the table `fraud_rejects`"));
    // PostgreSQL's text cannot hold a NUL.
    let [kind, cause, content] = [kind, cause, content].map(|text| text.replace('\0', r"\0"));
    Reject { kind, cause, content }
}

fn refused(letter: DeadLetter<impl Tuple>, ctx: &Context) -> Reject {
    reject("refused", &letter.cause, &format!("{:?}", letter.tuple), ctx)
}

#[derive(Clone)]
pub struct Report;

#[bolt]
impl Report {
    #[input]
    fn malformed(&mut self, letter: DeadLetter<Record>, out: &mut Out<Reject>, ctx: &Context) {
        let value = letter.tuple.value.unwrap_or_default();
        out.emit(reject("malformed", &letter.cause, &String::from_utf8_lossy(&value), ctx));
    }

    #[input]
    fn late(&mut self, payment: Payment, out: &mut Out<Reject>, ctx: &Context) {
        let cause = format!("payment {} came after its window had closed", payment.id);
        out.emit(reject("late", &cause, &format!("{payment:?}"), ctx));
    }

    #[input]
    fn payment(&mut self, letter: DeadLetter<Payment>, out: &mut Out<Reject>, ctx: &Context) {
        out.emit(refused(letter, ctx));
    }

    #[input]
    fn total(&mut self, letter: DeadLetter<MerchantTotal>, out: &mut Out<Reject>, ctx: &Context) {
        out.emit(refused(letter, ctx));
    }

    #[input]
    fn alert(&mut self, letter: DeadLetter<Alert>, out: &mut Out<Reject>, ctx: &Context) {
        out.emit(refused(letter, ctx));
    }
}

pub fn table(database: &Postgres) -> PostgresSink<Reject> {
    PostgresSink::insert(database, "fraud_rejects").setup(
        "CREATE TABLE IF NOT EXISTS fraud_rejects
            (seen timestamptz DEFAULT now(), kind text, cause text, content text)",
    )
}
