//! Settings, security, and what is refused at the start.

use std::io::Write;
use std::net::TcpListener;
use std::sync::Mutex;

use crate::support::*;

static LOG: Mutex<Vec<u8>> = Mutex::new(Vec::new());

struct ToLog;

impl Write for ToLog {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        LOG.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

fn write(kafka: &Kafka, topic: &str) -> Result<Report, String> {
    let topology = topology! {
        spout source = Reliable::iter([7_u64]);
        bolt sink = KafkaSink::json(kafka, topic);
        source => sink by global;
    };
    submit(topology).wait().map_err(|error| format!("{error} {error:?}"))
}

fn read(kafka: &Kafka, topic: &str) -> Result<Vec<u64>, String> {
    drain(KafkaSpout::json(kafka, topic, topic))
}

/// Checks that both the spout and the sink refuse to start, and keep the secret.
#[track_caller]
fn assert_refused(kafka: &Kafka, topic: &str, words: &[&str]) {
    let errors = std::thread::scope(|scope| {
        let writing = scope.spawn(|| write(kafka, topic).unwrap_err());
        [read(kafka, topic).unwrap_err(), writing.join().unwrap()]
    });
    for error in errors {
        assert_mentions(&error, words);
        assert!(!format!("{error} {kafka:?}").contains("hunter2"), "{error}");
    }
}

#[test]
fn a_broker_that_does_not_answer_is_named() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap().to_string();
    let kafka = Kafka::new(&address).set("sasl.password", "hunter2");
    let words = ["cannot reach Kafka", &address, "check the address"];
    assert_refused(&kafka.timeout(Duration::from_millis(200)), "orders", &words);
}

#[test]
fn wrong_and_unsafe_settings_are_refused() {
    let with = |name, value| Kafka::new("").set(name, value);
    assert_refused(&with("sasl.pasword", "hunter2"), "orders", &["`sasl.pasword` is wrong"]);
    assert_refused(&Kafka::new("ada:hunter2@127.0.0.1"), "orders", &["`sasl.password`"]);
    assert_refused(&Kafka::new(""), "^orders.*", &["not a topic's name"]);
    for name in ["enable.auto.commit", "auto.offset.reset", "group.id"] {
        assert_mentions(read(&with(name, "true"), "orders").unwrap_err(), &[name, "not allowed"]);
    }
    let unread =
        |topics| drain(KafkaSpout::<u64>::json(&Kafka::new(""), topics, "group")).unwrap_err();
    assert_mentions(unread(Topics::matching("*.log")), &["`*.log` is no regular expression"]);
    assert_mentions(unread(Vec::<String>::new().into()), &["list of topics is empty"]);
    assert_mentions(unread("a,b".into()), &["give an array"]);
    assert_mentions(write(&with("acks", "0"), "orders").unwrap_err(), &["`acks` is not allowed"]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_missing_topic_is_refused() {
    let _broker = shared();
    let kafka = kafka().timeout(Duration::from_secs(10));
    assert_refused(&kafka, "absent", &["`absent`", "create it"]);
}

fn secure(password: &str) -> Kafka {
    Kafka::new(setting("KAFKA_SECURE_BROKERS"))
        .set("security.protocol", "SASL_SSL")
        .set("sasl.mechanism", "SCRAM-SHA-256")
        .set("sasl.username", "storm")
        .set("sasl.password", password)
        .set("ssl.ca.location", setting("KAFKA_RUN") + "/certificate.pem")
        .timeout(Duration::from_secs(15))
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn tls_and_sasl_work_and_the_password_stays_out_of_the_log() {
    let (_broker, topic, password) = (shared(), Topic::new("secure", 1), setting("KAFKA_PASSWORD"));
    tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_writer(|| ToLog).init();
    let kafka = secure(&password).set("debug", "conf,security,broker").timeout(FOREVER);
    let report = write(&kafka, &topic.name).unwrap();
    assert_eq!(read(&kafka, &topic.name).unwrap(), [7]);
    let log = String::from_utf8_lossy(&LOG.lock().unwrap()).into_owned();
    assert!(log.contains("SCRAM"));
    assert!(!format!("{log} {report:?} {kafka:?}").contains(&password));
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_wrong_password_is_refused() {
    let _broker = shared();
    assert_refused(&secure("hunter2"), "orders", &["Authentication failed"]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn an_untrusted_certificate_is_refused() {
    let _broker = shared();
    let kafka = secure(&setting("KAFKA_PASSWORD")).set("ssl.ca.location", "probe");
    assert_refused(&kafka, "orders", &["certificate verify failed"]);
}
