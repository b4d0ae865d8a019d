use compact_str::CompactString;
use serde::{Deserialize, Serialize};

/// Where a partition's reading goes on. Checkpoints store it, as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub offset: i64,
    /// The offset means nothing in another topic of the same name. Old brokers give no id.
    pub topic_id: Option<CompactString>,
}

impl Place {
    /// The offset of a partition that checkpoints are to forget.
    pub const GONE: i64 = -1;

    pub fn is_in_another_topic(&self, topic_id: Option<&str>) -> bool {
        self.topic_id.as_deref().zip(topic_id).is_some_and(|(then, now)| then != now)
    }
}

#[cfg(test)]
mod tests {
    use super::Place;

    #[test]
    fn a_stored_place_is_read_and_written_as_it_was() {
        let sample = include_str!("../../tests/samples/place-v1.json").trim();
        let place = Place { offset: 1250, topic_id: Some("q1Sh-9_ISia_zwGINzRvyQ".into()) };
        assert_eq!(serde_json::from_str::<Place>(sample).unwrap(), place);
        assert_eq!(serde_json::to_string(&place).unwrap(), sample);
    }
}
