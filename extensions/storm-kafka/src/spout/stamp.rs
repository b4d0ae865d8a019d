//! What tells a topic from an earlier one of the same name, whose offsets mean nothing in it.

/// The metadata of a committed offset, which is stored as `storm/1 CLUSTER TOPIC_ID SINCE`.
pub struct Stamp<'a> {
    pub cluster: &'a str,
    pub topic_id: &'a str,
    /// When the group began on the partition, in seconds since 1970.
    pub since: u64,
}

/// Stands for an id that the brokers do not give. Topics have had ids since Kafka 2.8.
pub const UNKNOWN: &str = "?";
const VERSION: &str = "storm/1";
const NO_TOPIC_ID: &str = "AAAAAAAAAAAAAAAAAAAAAA";

impl<'a> Stamp<'a> {
    /// Other clients, and Kafka's tools, leave no stamp.
    pub fn parse(metadata: &'a str) -> Option<Self> {
        let [VERSION, cluster, topic_id, since] = *metadata.split(' ').collect::<Vec<_>>() else {
            return None;
        };
        Some(Self { cluster, topic_id, since: since.parse().ok()? })
    }

    pub fn metadata(&self) -> String {
        format!("{VERSION} {} {} {}", self.cluster, self.topic_id, self.since)
    }

    /// A mirror gives its topics new ids too, but it translates the offsets.
    pub fn is_of_another_topic(&self, cluster: &str, topic_id: &str) -> bool {
        let are_known = ![cluster, topic_id, self.topic_id].contains(&UNKNOWN);
        are_known && self.cluster == cluster && self.topic_id != topic_id
    }
}

/// The topic and its id, if this line of librdkafka's log gives them.
///
/// There is no other safe way to an id. librdkafka itself carries on at the old offset when it sees
/// a new one, but it logs this line before it fetches any record of the new topic.
pub fn topic_id_in(line: &str) -> Option<(&str, &str)> {
    let (before, ids) = line.split_once(" changed id from ")?;
    let (topic, id) = (before.rsplit(' ').next()?, ids.rsplit(' ').next()?);
    (id != NO_TOPIC_ID).then_some((topic, id))
}
