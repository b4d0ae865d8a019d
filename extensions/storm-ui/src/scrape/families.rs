//! Gathers series into the families that Prometheus's encoder takes.

use std::collections::BTreeMap;

use prometheus::proto::{
    Counter, Gauge, LabelPair, Metric, MetricFamily, MetricType, Quantile, Summary,
};

/// A family's name and help.
pub type Name = (&'static str, &'static str);

#[derive(Clone, Default)]
pub struct Labels(Vec<LabelPair>);

impl Labels {
    pub fn and(&self, name: &str, value: impl ToString) -> Self {
        let (mut labels, mut pair) = (self.clone(), LabelPair::default());
        pair.set_name(name.to_owned());
        pair.set_value(value.to_string());
        labels.0.push(pair);
        labels
    }
}

/// By Prometheus's convention, the count and the sum are totals, and the quantiles are recent.
pub struct Spread {
    pub count: u64,
    pub sum: f64,
    /// The median and the 99th percentile, unless nothing has been measured lately.
    pub quantiles: Option<[f64; 2]>,
}

#[derive(Default)]
pub struct Families(BTreeMap<&'static str, MetricFamily>);

impl Families {
    pub fn counter(&mut self, name: Name, labels: &Labels, value: f64) {
        let mut counter = Counter::default();
        counter.set_value(value);
        self.add(name, MetricType::COUNTER, labels).set_counter(counter);
    }

    pub fn gauge(&mut self, name: Name, labels: &Labels, value: f64) {
        let mut gauge = Gauge::default();
        gauge.set_value(value);
        self.add(name, MetricType::GAUGE, labels).set_gauge(gauge);
    }

    pub fn summary(&mut self, name: Name, labels: &Labels, spread: Spread) {
        let values = spread.quantiles.unwrap_or([f64::NAN; 2]);
        let quantiles = [0.5, 0.99].into_iter().zip(values).map(|(share, value)| {
            let mut quantile = Quantile::default();
            quantile.set_quantile(share);
            quantile.set_value(value);
            quantile
        });
        let mut summary = Summary::default();
        summary.set_sample_count(spread.count);
        summary.set_sample_sum(spread.sum);
        summary.set_quantile(quantiles.collect());
        self.add(name, MetricType::SUMMARY, labels).set_summary(summary);
    }

    pub fn finish(self) -> Vec<MetricFamily> {
        self.0.into_values().collect()
    }

    fn add(&mut self, (name, help): Name, kind: MetricType, labels: &Labels) -> &mut Metric {
        let family = self.0.entry(name).or_insert_with(|| {
            let mut family = MetricFamily::default();
            family.set_name(name.to_owned());
            family.set_help(help.to_owned());
            family.set_field_type(kind);
            family
        });
        family.mut_metric().push_mut(Metric::from_label(labels.0.clone()))
    }
}
