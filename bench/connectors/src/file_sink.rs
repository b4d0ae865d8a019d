//! The file sinks beside a loop that writes the same records through a `BufWriter`.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use storm_core::prelude::*;
use storm_core::{Accepts, Bolt, json};
use storm_files::{CsvSink, JsonLinesSink, Rolling};
use storm_macros::{spout, topology, tuple};

use crate::harness::{Bench, Case, run_timed};

const BUFFER: usize = 64 << 10;
const WORDS: &str = "left at the door, ring twice and wait ";

#[tuple]
pub struct Order {
    id: u64,
    pub shop: CompactString,
    price: f64,
    coupon: Option<u32>,
    note: CompactString,
}

/// Orders that all have one note.
#[derive(Clone)]
pub struct Orders {
    next: u64,
    count: u64,
    note: String,
}

impl Iterator for Orders {
    type Item = Order;

    fn next(&mut self) -> Option<Order> {
        let id = self.next;
        self.next += 1;
        (id < self.count).then(|| self.order(id))
    }
}

#[spout]
impl Orders {
    pub fn new(count: u64, note_bytes: usize) -> Self {
        Self { next: 0, count, note: WORDS.chars().cycle().take(note_bytes).collect() }
    }

    #[inline]
    pub fn order(&self, id: u64) -> Order {
        Order {
            id,
            shop: ["Deli", "Bakery", "Grocer"][id as usize % 3].into(),
            price: (id % 10_000) as f64 / 100.0,
            coupon: None,
            note: self.note.as_str().into(),
        }
    }

    fn next_tuple(&mut self, out: &mut SpoutOut<Order, u64>) -> Next {
        let Some(order) = self.next() else { return Next::Done };
        let id = order.id;
        out.emit_with_id(order, id);
        Next::Ready
    }
}

pub fn run(bench: &Bench) -> Result<()> {
    compare(bench, "small", 2_000_000, 12)?;
    compare(bench, "1 KB", 150_000, 1_000)
}

fn compare(bench: &Bench, size: &str, count: u64, note_bytes: usize) -> Result<()> {
    let orders = &Orders::new(count, note_bytes);
    let rolling = |path: &Path| Rolling::in_folder(path).named(|it: &Order| [it.shop.clone()]);
    let json_lines = vec![
        Case::new("a buffered loop", || timed(count, |path| json_loop(orders, path))),
        Case::new("one task", || timed(count, |path| sink(orders, 1, JsonLinesSink::new(path))))
            .target(1.2),
        Case::new("two tasks", || timed(count, |path| sink(orders, 2, JsonLinesSink::new(path)))),
        Case::new("one task, rolling by 3 names", || {
            timed(count, |path| sink(orders, 1, JsonLinesSink::rolling(rolling(path))))
        }),
    ];
    bench.compare(&format!("JSON Lines out, {size}"), count, json_lines)?;

    let csv = vec![
        Case::new("the csv crate", || timed(count + 1, |path| csv_loop(orders, path))),
        Case::new("one task", || timed(count + 1, |path| sink(orders, 1, CsvSink::new(path))))
            .target(0.8),
        Case::new("two tasks", || timed(count + 1, |path| sink(orders, 2, CsvSink::new(path)))),
    ];
    bench.compare(&format!("CSV out, {size}"), count, csv)?;

    let encoding = vec![
        Case::new("serde_json", || {
            encode_all(orders, |it, out| Ok(serde_json::to_writer(out, it)?))
        }),
        Case::new("`json::encode`", || encode_all(orders, |it, out| Ok(json::encode(it, out)?))),
    ];
    bench.compare(&format!("Encoding, {size}"), count, encoding)
}

/// Has `write` fill a new file or folder, and counts the lines there.
pub fn timed(lines: u64, write: impl FnOnce(&Path) -> Result<()>) -> Result<Duration> {
    let folder = tempfile::tempdir()?;
    let (path, began) = (folder.path().join("out"), Instant::now());
    write(&path)?;
    let time = began.elapsed();
    let mut files = match fs::read_dir(&path) {
        Ok(entries) => entries.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?,
        Err(_) => vec![path],
    };
    files.retain(|path| path.is_file());
    let count =
        |path| Ok(BufReader::with_capacity(BUFFER, File::open(path)?).lines().count() as u64);
    let found = files.iter().map(count).sum::<Result<u64>>()?;
    ensure!(found == lines, "{found} of {lines} lines were written");
    Ok(time)
}

/// The loops sync once, at their end.
fn json_loop(orders: &Orders, path: &Path) -> Result<()> {
    let mut file = BufWriter::with_capacity(BUFFER, File::create(path)?);
    for order in orders.clone() {
        serde_json::to_writer(&mut file, &order)?;
        file.write_all(b"\n")?;
    }
    Ok(file.into_inner()?.sync_data()?)
}

fn csv_loop(orders: &Orders, path: &Path) -> Result<()> {
    let mut file = csv::WriterBuilder::new().buffer_capacity(BUFFER).from_path(path)?;
    orders.clone().try_for_each(|order| file.serialize(order))?;
    Ok(file.into_inner()?.sync_data()?)
}

fn sink<B>(orders: &Orders, tasks: usize, sink: B) -> Result<()>
where
    B: Bolt<Outputs = ()> + Accepts<Order, B::Mode> + Clone,
{
    let (report, _) = run_timed(topology! {
        spout orders = orders.clone();
        bolt store(executors = tasks) = sink;
        orders => store by shuffle;
    })?;
    ensure!(report.acked == orders.count, "{} tuples were acked", report.acked);
    Ok(())
}

fn encode_all(
    orders: &Orders,
    encode: impl Fn(&Order, &mut Vec<u8>) -> Result<()>,
) -> Result<Duration> {
    let (mut out, began) = (Vec::new(), Instant::now());
    for order in orders.clone() {
        out.clear();
        encode(black_box(&order), &mut out)?;
        black_box(&out);
    }
    Ok(began.elapsed())
}
