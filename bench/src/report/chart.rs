//! A bar chart of throughput, as SVG: a panel for each graph, with bars from zero on a linear scale.

use super::{Results, entrant_label};
use crate::case::{Engine, Workload};
use crate::statistics::{Metric, Summary, three_digits};

const PANELS: [(Workload, &str); 3] = [
    (Workload::WordCount, "Word count, million words per second"),
    (Workload::Pipeline, "Pipeline of integers, million tuples per second"),
    (Workload::FanOut, "1 KB tuples to all tasks, million deliveries per second"),
];

const WIDTH: f64 = 760.0;
const MARGIN: f64 = 18.0;
const ROW_HEIGHT: f64 = 24.0;
const BAR_HEIGHT: f64 = 16.0;
const BAR_START: f64 = 200.0;
const LONGEST_BAR: f64 = 490.0;

/// The chart paints its own background, so it stays legible on a page whose theme is not the
/// one that the browser prefers.
const STYLE: &str = "
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.title { font-size: 14px; font-weight: 600 }
.note { font-size: 12px; fill: #59636e }
.card { fill: #ffffff; stroke: #d1d9e0 }
.ours { fill: #e8642c }
.peer { fill: #8c959f }
.range { stroke: #1f2328 }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc }
  .note { fill: #9198a1 }
  .card { fill: #0d1117; stroke: #3d444d }
  .peer { fill: #656c76 }
  .range { stroke: #f0f6fc }
}
";

pub fn render(results: &Results) -> String {
    let mut chart = Chart { elements: Vec::new(), baseline: MARGIN / 2.0 };
    for (workload, title) in PANELS {
        chart.panel(results, workload, title);
    }
    chart.caption("note", "Bars are medians; lines span the slowest and the fastest round.");

    let height = chart.baseline + MARGIN;
    let elements = chart.elements.join("\n");
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="-1 -1 {} {}" role="img">
<title>Throughput of each engine</title>
<style>{STYLE}</style>
<rect class="card" width="{WIDTH}" height="{height}" rx="6"/>
{elements}
</svg>
"#,
        WIDTH + 2.0,
        height + 2.0,
    )
}

struct Chart {
    elements: Vec<String>,
    /// Of the last row drawn.
    baseline: f64,
}

impl Chart {
    fn panel(&mut self, results: &Results, workload: Workload, title: &str) {
        let mut bars: Vec<_> = results
            .cases()
            .filter(|case| case.workload == workload)
            .filter_map(|case| Some((case, results.summary(case, Metric::Rate)?)))
            .collect();
        let Some(highest) = bars.iter().map(|(_, rate)| rate.most).reduce(f64::max) else {
            return;
        };
        bars.sort_by(|(_, a), (_, b)| b.median.total_cmp(&a.median));

        self.caption("title", title);
        for (case, rate) in bars {
            let class = if case.engine == Engine::Ours { "ours" } else { "peer" };
            self.bar(&entrant_label(case), class, rate, LONGEST_BAR / highest);
        }
        self.baseline += ROW_HEIGHT / 2.0;
    }

    fn caption(&mut self, class: &str, text: &str) {
        self.baseline += ROW_HEIGHT;
        let y = self.baseline;
        self.elements.push(format!(r#"<text class="{class}" x="{MARGIN}" y="{y}">{text}</text>"#));
    }

    fn bar(&mut self, label: &str, class: &str, rate: Summary, pixels_per_unit: f64) {
        self.baseline += ROW_HEIGHT;
        let y = self.baseline;
        let middle = y - BAR_HEIGHT / 4.0;
        let top = middle - BAR_HEIGHT / 2.0;
        let length = rate.median * pixels_per_unit;
        let [least, most] =
            [rate.least, rate.most].map(|value| BAR_START + value * pixels_per_unit);
        let [label_end, figure_start] = [BAR_START - 8.0, most + 6.0];
        let figure = three_digits(rate.median);
        self.elements.extend([
            format!(r#"<text x="{label_end}" y="{y}" text-anchor="end">{label}</text>"#),
            format!(r#"<rect class="{class}" x="{BAR_START}" y="{top}" width="{length:.1}" height="{BAR_HEIGHT}"/>"#),
            format!(r#"<path class="range" d="M{least:.1} {middle}H{most:.1}"/>"#),
            format!(r#"<text x="{figure_start:.1}" y="{y}">{figure}</text>"#),
        ]);
    }
}
