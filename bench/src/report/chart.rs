//! The chart of throughput: a panel for each graph.

use storm_bench_summary::{Bar, Chart};

use super::{Results, entrant_label};
use crate::case::{Engine, Workload};
use crate::statistics::Metric;

const PANELS: [(Workload, &str); 3] = [
    (Workload::WordCount, "Word count, million words per second"),
    (Workload::Pipeline, "Pipeline of integers, million tuples per second"),
    (Workload::FanOut, "1 KB tuples to all tasks, million deliveries per second"),
];

pub fn render(results: &Results) -> String {
    let mut chart = Chart::default();
    for (workload, title) in PANELS {
        let cases = results.cases().filter(|case| case.workload == workload);
        let mut bars = Vec::from_iter(cases.filter_map(|case| {
            let rate = results.summary(case, Metric::Rate)?;
            Some(Bar { label: entrant_label(case), is_ours: case.engine == Engine::Ours, rate })
        }));
        bars.sort_by(|a, b| b.rate.median.total_cmp(&a.rate.median));
        chart.panel(title, &bars);
    }
    chart.into_svg()
}
