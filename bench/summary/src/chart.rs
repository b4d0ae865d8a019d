//! A bar chart of throughput, as SVG: panels of bars from zero, each on a linear scale of its own.

use crate::{Summary, three_digits};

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

pub struct Bar {
    pub label: String,
    pub is_ours: bool,
    pub rate: Summary,
}

pub struct Chart {
    elements: Vec<String>,
    /// Of the last row drawn.
    baseline: f64,
}

impl Default for Chart {
    fn default() -> Self {
        Self { elements: Vec::new(), baseline: MARGIN / 2.0 }
    }
}

impl Chart {
    /// A panel with no bars is left out.
    pub fn panel(&mut self, title: &str, bars: &[Bar]) {
        let Some(highest) = bars.iter().map(|bar| bar.rate.most).reduce(f64::max) else {
            return;
        };
        self.caption("title", title);
        for bar in bars {
            self.bar(bar, LONGEST_BAR / highest);
        }
        self.baseline += ROW_HEIGHT / 2.0;
    }

    pub fn into_svg(mut self) -> String {
        self.caption("note", "Bars are medians; lines span the slowest and the fastest round.");
        let height = self.baseline + MARGIN;
        let elements = self.elements.join("\n");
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

    fn caption(&mut self, class: &str, text: &str) {
        self.baseline += ROW_HEIGHT;
        let y = self.baseline;
        self.elements.push(format!(r#"<text class="{class}" x="{MARGIN}" y="{y}">{text}</text>"#));
    }

    fn bar(&mut self, Bar { label, is_ours, rate }: &Bar, pixels_per_unit: f64) {
        self.baseline += ROW_HEIGHT;
        let y = self.baseline;
        let class = if *is_ours { "ours" } else { "peer" };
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
