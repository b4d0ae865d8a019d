use std::collections::BTreeMap;

use rdkafka::Offset;
use rdkafka::consumer::Consumer;

use super::member::{Client, PartitionOffsets};

/// Publishes how far each partition's commit point is behind its end.
#[derive(Default)]
pub struct Lag {
    /// Of every partition that the task has had.
    ends: PartitionOffsets,
}

impl Lag {
    /// Asks the brokers for the ends, since a paused consumer hears of no new ones.
    pub fn refresh(&mut self, client: &Client) {
        let member = client.context();
        let partitions: Vec<_> = member.leases().iter().map(|lease| lease.partition).collect();
        // In an outage, which the reader reports, the last known ends must serve.
        self.ends.extend(member.edges(client, &partitions, Offset::End).unwrap_or_default());
    }

    pub fn publish(&self, client: &Client) {
        let (leases, ctx) = (client.context().leases(), &client.context().ctx);
        let points: BTreeMap<_, _> =
            leases.iter().map(|lease| (lease.partition, lease.commit_point())).collect();
        let mut total = 0.0;
        for (partition, end) in &self.ends {
            // Gauges are summed over tasks, so a partition that has moved counts as zero.
            let lag = points.get(partition).map_or(0, |point| (end - point).max(0)) as f64;
            ctx.gauge(&format!("kafka_lag_{partition}")).set(lag);
            total += lag;
        }
        ctx.gauge("kafka_lag").set(total);
        ctx.gauge("kafka_partitions").set(leases.len() as f64);
    }
}
