//! The file spout beside a loop on one thread, which parses the same file and tracks nothing.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use storm_files::FileSpout;
use storm_macros::{bolt, topology, tuple};

use crate::harness::{Bench, Case, run_timed};

/// As much as the spout reads at once.
const BUFFER_BYTES: usize = 64 << 10;

#[tuple]
struct Order {
    id: u64,
    customer: String,
    price: f64,
    paid: bool,
    note: String,
}

pub fn run(bench: &Bench) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (path, position) = (folder.path().join("orders"), folder.path().join("position"));
    let long_note = "Leave it at the side door, and ring twice. ".repeat(23);
    for (size, note, count) in [("small", "none", 1_500_000), ("1 KB", &*long_note, 300_000)] {
        let orders = (0..count).map(|id| Order {
            id,
            customer: format!("customer-{}", id % 1_000),
            price: (id % 10_000) as f64 / 100.0,
            paid: id % 3 == 0,
            note: note.into(),
        });
        let cases = |baseline, spout: FileSpout<Order>, target| {
            let (resumed, position) = (spout.clone().resume_from(&position), &position);
            let from_the_start = move || {
                let time = time_spout(resumed.clone(), count);
                std::fs::remove_file(position)?;
                time
            };
            vec![
                baseline,
                Case::new("the spout", move || time_spout(spout.clone(), count)).target(target),
                Case::new("with `resume_from`", from_the_start),
            ]
        };

        let mut file = BufWriter::new(File::create(&path)?);
        for order in orders.clone() {
            serde_json::to_writer(&mut file, &order)?;
            file.write_all(b"\n")?;
        }
        file.into_inner()?.sync_all()?;
        let baseline = Case::new("a `BufRead` loop", || time_loop(sum_json_lines, &path, count));
        let json_lines = cases(baseline, FileSpout::json_lines([&path]), 1.2);
        bench.compare(&format!("JSON Lines in, {size}"), count, json_lines)?;

        let mut file = csv::Writer::from_path(&path)?;
        orders.into_iter().try_for_each(|order| file.serialize(order))?;
        file.into_inner()?.sync_all()?;
        let baseline = Case::new("the csv crate", || time_loop(sum_csv, &path, count));
        bench.compare(
            &format!("CSV in, {size}"),
            count,
            cases(baseline, FileSpout::csv([&path]), 0.8),
        )?;
    }
    Ok(())
}

fn sum_json_lines(file: File) -> Result<u64> {
    let (mut file, mut line) = (BufReader::with_capacity(BUFFER_BYTES, file), String::new());
    let mut sum = 0;
    while file.read_line(&mut line)? > 0 {
        sum += std::hint::black_box(serde_json::from_str::<Order>(&line)?).id;
        line.clear();
    }
    Ok(sum)
}

fn sum_csv(file: File) -> Result<u64> {
    let mut rows = csv::ReaderBuilder::new().buffer_capacity(BUFFER_BYTES).from_reader(file);
    rows.deserialize::<Order>().map(|order| Ok(std::hint::black_box(order?).id)).sum()
}

fn time_loop(sum: fn(File) -> Result<u64>, path: &Path, count: u64) -> Result<Duration> {
    let began = Instant::now();
    check(sum(File::open(path)?)?, count)?;
    Ok(began.elapsed())
}

fn time_spout(spout: FileSpout<Order>, count: u64) -> Result<Duration> {
    let total = Arc::<AtomicU64>::default();
    let (report, time) = run_timed(topology! {
        spout orders = spout;
        bolt sum = SumIds { sum: 0, total: total.clone() };
        orders => sum by shuffle;
    })?;
    ensure!(report.acked == count, "{} of {count} tuples were acked", report.acked);
    check(total.load(Relaxed), count).map(|()| time)
}

fn check(sum: u64, count: u64) -> Result<()> {
    ensure!(sum == count * (count - 1) / 2, "the sum is wrong");
    Ok(())
}

#[derive(Clone)]
struct SumIds {
    sum: u64,
    total: Arc<AtomicU64>,
}

#[bolt]
impl SumIds {
    fn execute(&mut self, order: Order) {
        self.sum += order.id;
    }

    fn cleanup(&mut self) {
        self.total.fetch_add(self.sum, Relaxed);
    }
}
