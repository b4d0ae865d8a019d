//! What cannot be sent to a child, and what may not come back from one.

use storm_core::prelude::*;
use storm_local::{DeadLetter, Reliable};
use storm_macros::{topology, tuple};
use storm_multilang::Shell;

use crate::support::*;

#[tuple]
struct Card {
    #[redact]
    number: String,
}

#[tuple]
struct Payment {
    shop: String,
    amount: f64,
    card: Card,
}

fn payment(amount: f64, number: &str) -> Payment {
    Payment { shop: "Deli".into(), amount, card: Card { number: number.into() } }
}

/// Returns the dead letters, and the component's errors.
fn complaints<O: Tuple>(payments: Vec<Payment>, shell: Shell) -> String {
    let letters = Log::<DeadLetter<Payment>>::new();
    let report = run(topology! {
        spout payments = Reliable::iter(payments).max_tries(1);
        bolt shell = shell.bolt::<O>();
        bolt letters = letters.clone();
        payments => shell by shuffle;
        payments.dead_letters => letters by shuffle;
        shell => _;
    });
    format!("{:?} {:?}", letters.all(), report.unwrap().metrics["shell"].errors)
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn a_nan_fails_its_tuple_and_names_the_field() {
    let said = complaints::<Payment>(vec![payment(f64::NAN, "1")], pystorm("Echo"));
    assert_mentions(said, &["in `amount`, NaN"]);
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn an_exception_or_a_log_keeps_all_but_the_redacted_value() {
    let log = tempfile::NamedTempFile::new().unwrap();
    tracing_subscriber::fmt().without_time().with_writer(log.reopen().unwrap()).init();
    let said = complaints::<Payment>(vec![payment(2.5, "4111-5678-é")], pystorm("Charge"));
    let cause = "ValueError: invalid literal for int() with base 10: '<redacted>'";
    assert_mentions(&said, &[cause, "shop='Deli', amount=2.5"]);

    let logged = String::from_utf8_lossy(&std::fs::read(&log).unwrap()).into_owned();
    assert_mentions(&logged, &[cause, "about to charge <redacted>"]);
    assert!(!(said + &logged).contains("4111-"), "{logged}");
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn the_oldest_tuple_of_a_large_batch_is_still_redacted() {
    let number = |at| if at == 0 { "xyzzy".to_owned() } else { format!("card{at}") };
    let payments = Vec::from_iter((0..400).map(|at| payment(2.5, &number(at))));
    let said = complaints::<Payment>(payments, pystorm("ChargeAll"));
    assert!(said.contains("ValueError") && !said.contains("xyzzy"), "{said}");
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn an_emit_that_does_not_fit_keeps_its_cause_but_not_a_nested_redacted_value() {
    #[tuple]
    struct Parsed {
        #[redact]
        number: u64,
    }
    #[tuple]
    struct Charged {
        shop: String,
        amount: f64,
        card: Parsed,
    }
    let said = complaints::<Charged>(vec![payment(2.5, "é4111é")], pystorm("Echo"));
    assert_mentions(&said, &["`card` does not fit", "<redacted>", "expected u64"]);
    assert!(!said.contains("4111"), "{said}");
}
