//! Tables of ours beside a peer, with the ratio of each round and its targets, and their chart.

use std::fmt;

use serde::Serialize;
use storm_bench_summary::{Bar, Chart, Summary};

#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum Unit {
    Rate,
    Megabytes,
    Milliseconds,
}

/// Floors for how many times better ours is.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Target {
    pub must: Option<f64>,
    pub aim: Option<f64>,
}

impl Target {
    pub fn must(must: f64) -> Self {
        Self { must: Some(must), aim: None }
    }

    pub fn aim(self, aim: f64) -> Self {
        Self { aim: Some(aim), ..self }
    }
}

#[derive(Default, Serialize)]
pub struct Row {
    pub name: String,
    /// A figure for each round.
    pub ours: Vec<f64>,
    /// Empty if the peer was left out.
    pub peer: Vec<f64>,
    pub target: Target,
    pub is_in_mean: bool,
    /// How the peer ran.
    pub note: String,
}

#[derive(Serialize)]
pub struct Table {
    pub title: &'static str,
    pub peer: &'static str,
    pub unit: Unit,
    pub rows: Vec<Row>,
    /// That of the geometric mean, if there is one.
    pub mean_target: Target,
}

impl Table {
    pub fn new(title: &'static str, peer: &'static str, unit: Unit) -> Self {
        Self { title, peer, unit, rows: Vec::new(), mean_target: Target::default() }
    }

    fn ratios(&self, row: &Row) -> Vec<f64> {
        let ratio = |(ours, peer)| if self.unit == Unit::Rate { ours / peer } else { peer / ours };
        row.ours.iter().zip(&row.peer).map(ratio).collect()
    }

    fn mean_of_each_round(&self, rows: &[&Row]) -> Vec<f64> {
        let ratios = Vec::from_iter(rows.iter().map(|row| self.ratios(row)));
        let mean = |round: usize| {
            ratios.iter().map(|it| it[round]).product::<f64>().powf(1.0 / ratios.len() as f64)
        };
        (0..ratios.iter().map(Vec::len).min().unwrap_or(0)).map(mean).collect()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { title, peer, .. } = self;
        let unit = match self.unit {
            Unit::Rate => "million events/s",
            Unit::Megabytes => "MB",
            Unit::Milliseconds => "ms",
        };
        writeln!(
            f,
            "| {title}, {unit} | Ours | {peer} | Times better | Must reach | Aim | {peer} had |"
        )?;
        writeln!(f, "|---|---|---|---|---|---|---|")?;
        for row in &self.rows {
            let ([ours, peer], Row { name, note, .. }) =
                ([&row.ours, &row.peer].map(|it| cell(it)), row);
            writeln!(
                f,
                "| {name} | {ours} | {peer} | {} | {note} |",
                verdict(self.ratios(row), row.target)
            )?;
        }
        let rows = Vec::from_iter(self.rows.iter().filter(|row| row.is_in_mean));
        if rows.len() > 1 {
            let verdict = verdict(self.mean_of_each_round(&rows), self.mean_target);
            writeln!(f, "| Geometric mean of {} | | | {verdict} | |", rows.len())?;
        }
        Ok(())
    }
}

fn cell(values: &[f64]) -> String {
    Summary::of(values.to_vec()).map_or_else(String::new, |summary| summary.to_string())
}

/// The cells of a ratio and its two goals.
fn verdict(ratios: Vec<f64>, target: Target) -> String {
    let [must, aim] =
        [target.must, target.aim].map(|goal| match (goal, Summary::of(ratios.clone())) {
            (Some(goal), Some(ratio)) if ratio.median >= goal => format!("{goal}, met"),
            (Some(goal), Some(_)) => format!("{goal}, missed"),
            _ => String::new(),
        });
    format!("{} | {must} | {aim}", cell(&ratios))
}

/// A panel for each table of rates against Flink.
pub fn chart<'a>(tables: impl IntoIterator<Item = &'a Table>) -> String {
    let mut chart = Chart::default();
    for table in tables.into_iter().filter(|it| it.unit == Unit::Rate && it.peer == "Flink") {
        let bars = table.rows.iter().flat_map(|row| {
            [(true, "ours", &row.ours), (false, table.peer, &row.peer)].into_iter().filter_map(
                |(is_ours, engine, rates)| {
                    let label = format!("{}: {engine}", row.name);
                    Some(Bar { label, is_ours, rate: Summary::of(rates.clone())? })
                },
            )
        });
        let title =
            format!("{}, million events per second, with a checkpoint each second", table.title);
        chart.panel(&title, &Vec::from_iter(bars));
    }
    chart.into_svg()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(unit: Unit) -> Table {
        let row = |name: &str, ours: [f64; 3], is_in_mean| Row {
            name: name.to_owned(),
            ours: ours.to_vec(),
            peer: vec![1.0, 2.0, 4.0],
            target: Target::must(2.0).aim(8.0),
            is_in_mean,
            note: "luck".to_owned(),
        };
        let rows = vec![
            row("a", [2.0, 2.0, 16.0], true),
            row("b", [8.0, 18.0, 64.0], true),
            row("c", [0.1, 0.2, 0.4], false),
        ];
        Table { rows, mean_target: Target::must(5.0), ..Table::new("Jobs", "Flink", unit) }
    }

    #[test]
    fn ratios_and_their_mean_are_taken_within_a_round() {
        let markdown = table(Unit::Rate).to_string();
        let row = "| a | 2.00 (2.00-16.0) | 2.00 (1.00-4.00) | 2.00 (1.00-4.00) | 2, met | 8, missed | luck |";
        assert!(markdown.contains(row), "{markdown}");
        assert!(markdown.contains("mean of 2 | | | 4.00 (3.00-8.00) | 5, missed |"), "{markdown}");
    }

    #[test]
    fn a_lower_cost_is_better() {
        let markdown = table(Unit::Megabytes).to_string();
        assert!(markdown.contains("| 10.0 (10.0-10.0) | 2, met | 8, met |"), "{markdown}");
    }

    #[test]
    fn the_chart_has_a_bar_for_each_rate() {
        let svg = chart(&[table(Unit::Rate), table(Unit::Megabytes)]);
        assert_eq!(
            ["ours", "peer"].map(|class| svg.matches(&format!("class=\"{class}\"")).count()),
            [3, 3]
        );
    }
}
