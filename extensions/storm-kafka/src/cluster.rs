//! Settings, and the first contact with a cluster.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use rdkafka::client::{Client, ClientContext, DefaultClientContext};
use rdkafka::config::{ClientConfig, FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use storm_core::Fault;

const TOPIC_RECHECK: Duration = Duration::from_millis(200);
/// librdkafka takes milliseconds in 32 bits.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 3_600);

/// How to reach a Kafka cluster. One value serves any number of spouts and sinks.
///
/// Its `Debug` form shows the names of its settings, and never their values.
#[derive(Clone)]
pub struct Kafka {
    pub(crate) brokers: String,
    pub(crate) timeout: Duration,
    settings: BTreeMap<String, String>,
}

impl Kafka {
    /// A cluster with these bootstrap brokers, as in `"a:9092,b:9092"`.
    pub fn new(brokers: impl Into<String>) -> Self {
        Self {
            brokers: brokers.into(),
            timeout: Duration::from_secs(10),
            settings: BTreeMap::new(),
        }
    }

    /// Passes a setting to librdkafka, such as `security.protocol` or `sasl.password`. One that is
    /// unknown, or would break the guarantee, is refused when the task starts.
    #[must_use]
    pub fn set(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.insert(name.into(), value.into());
        self
    }

    /// How long a task waits for the cluster when it starts, and for its last commit (10 s).
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout.min(LONGEST_TIMEOUT);
        self
    }

    pub(crate) fn setting(&self, name: &str) -> Option<&str> {
        self.settings.get(name).map(String::as_str)
    }

    pub(crate) fn number(&self, name: &str) -> Option<usize> {
        self.setting(name)?.trim().parse().ok()
    }

    /// Refuses the settings in `reserved`, each with its remedy.
    pub(crate) fn refuse(&self, reserved: &[(&str, &str)]) -> Result<(), Fault> {
        match reserved.iter().find(|(name, _)| self.setting(name).is_some()) {
            Some((name, remedy)) => {
                Err(Fault::new(format_args!("the Kafka setting `{name}` is not allowed; {remedy}")))
            }
            None => Ok(()),
        }
    }

    /// Makes a client with the user's settings, and `defaults` for those that are missing.
    pub(crate) fn client<C: ClientContext, T: FromClientConfigAndContext<C>>(
        &self,
        defaults: &[(&str, &str)],
        context: C,
    ) -> Result<T, Fault> {
        if self.brokers.contains('@') {
            return Err(Fault::new(
                "Kafka's brokers are written `host:port`; put credentials in the settings \
                 `sasl.username` and `sasl.password`",
            ));
        }
        // Started by librdkafka, OpenSSL would free itself at exit, under threads that are still ending.
        openssl_sys::init();
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.brokers);
        // With every broker down, librdkafka bootstraps again at twice this rate, and never slows.
        config.set("reconnect.backoff.ms", "500");
        // A producer would otherwise create a misspelt topic, and write where nobody reads.
        config.set("allow.auto.create.topics", "false");
        // Only what the setting `debug` asks for is logged at this level.
        config.set_log_level(RDKafkaLogLevel::Debug);
        config.extend(defaults.iter().map(|&(name, value)| (name.into(), value.into())));
        config.extend(self.settings.clone());
        config.create_with_context(context).map_err(|error| match error {
            // Its own text quotes the value, which may be a password under a misspelt name.
            KafkaError::ClientConfig(_, why, name, _) => Fault::new(format_args!(
                "the Kafka setting `{name}` is wrong: {why}; see librdkafka's CONFIGURATION.md"
            )),
            error => Fault::new(format_args!("Kafka's settings are wrong: {error}")),
        })
    }

    /// Finds the topic, and returns how many partitions it has. `last_error` gives the client's own
    /// account of a failure, which says more than "timed out".
    pub(crate) fn find_topic<C: ClientContext>(
        &self,
        client: &Client<C>,
        topic: &str,
        last_error: impl FnOnce() -> Option<String>,
    ) -> Result<i32, Fault> {
        let (brokers, deadline) = (&self.brokers, Instant::now() + self.timeout);
        loop {
            let metadata = match client.fetch_metadata(Some(topic), self.timeout) {
                Ok(metadata) => metadata,
                Err(error) => return Err(self.unreachable(&error, last_error())),
            };
            let code = match metadata.topics().first().map(|found| (found.error(), found)) {
                Some((None, found)) => return Ok(found.partitions().len() as i32),
                Some((Some(error), _)) => error.into(),
                None => Code::UnknownTopic,
            };
            // News of a new topic takes a moment to reach every broker.
            if code == Code::TopicAuthorizationFailed || Instant::now() >= deadline {
                return Err(Fault::new(format_args!(
                    "cannot use the topic `{topic}` at {brokers}: {code}; check its name, and \
                     create it or give this user access to it"
                )));
            }
            std::thread::sleep(TOPIC_RECHECK);
        }
    }

    pub(crate) fn unreachable(&self, error: &KafkaError, last_error: Option<String>) -> Fault {
        Fault::new(format_args!(
            "cannot reach Kafka at {}: {}; check the address, that the brokers are up, and the TLS \
             and SASL settings",
            self.brokers,
            last_error.unwrap_or_else(|| error.to_string())
        ))
    }
}

/// Passes on librdkafka's log. A failed connection comes as an error too, which is rate-limited.
pub fn log(level: RDKafkaLogLevel, facility: &str, message: &str) {
    let level = if facility == "FAIL" { RDKafkaLogLevel::Debug } else { level };
    DefaultClientContext.log(level, facility, message);
}

/// For a sink's short-lived clients, whose calls return their errors.
pub struct Logging;

impl ClientContext for Logging {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        // The settings were meant for another kind of client.
        log(if facility == "CONFWARN" { RDKafkaLogLevel::Debug } else { level }, facility, message);
    }

    fn error(&self, _: KafkaError, _: &str) {}
}

impl ConsumerContext for Logging {}

impl fmt::Debug for Kafka {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut kafka = f.debug_struct("Kafka");
        kafka.field("brokers", &self.brokers.rsplit('@').next().unwrap_or_default());
        kafka.field("timeout", &self.timeout).field("settings", &self.settings.keys()).finish()
    }
}
