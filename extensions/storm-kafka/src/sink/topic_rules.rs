//! What a topic's own settings refuse.

use std::time::Duration;

use rdkafka::admin::{AdminClient, AdminOptions, ResourceSpecifier};

use crate::Kafka;
use crate::cluster::Logging;

/// librdkafka's default for `batch.size` and `message.max.bytes`, and just under the brokers'.
pub const DEFAULT_LIMIT: usize = 1_000_000;
/// The sink works without the answer, so it does not wait long.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct TopicRules {
    /// In bytes. It holds for a lone record too.
    pub largest_batch: usize,
    pub needs_keys: bool,
    /// Whether retention removes records, even the last of their key.
    pub expires: bool,
}

impl TopicRules {
    /// `None` if the brokers do not say, as when this user may not describe the topic's settings.
    /// Their refusals then have to show the rules.
    pub async fn of(kafka: &Kafka, topic: &str) -> Option<Self> {
        let admin: AdminClient<_> = kafka.client(&[], Logging).ok()?;
        let options = AdminOptions::new().request_timeout(Some(kafka.timeout.min(PATIENCE)));
        let topic = ResourceSpecifier::Topic(topic);
        let answer = admin.describe_configs([&topic], &options);
        let settings = answer.await.ok()?.pop()?.ok()?;
        let value = |name| settings.get(name)?.value.as_deref();
        Some(Self {
            largest_batch: value("max.message.bytes")?.parse().ok()?,
            needs_keys: value("cleanup.policy")?.contains("compact"),
            expires: value("cleanup.policy")?.contains("delete"),
        })
    }
}
