//! Storm's windows of ten minutes, three hours and a day. The runtime keeps only totals and the
//! last few seconds, so a window's figures are the difference from a copy made that long ago.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use storm_api::TimeWindow;
use storm_core::Reason;
use storm_local::metrics::{Latency, Metrics, Stats, StreamStats};

/// A window reaches back at most one such part further than its name says.
const PARTS: u32 = 10;

pub struct Baselines([Copies; 3]);

struct Copies {
    window: TimeWindow,
    length: Duration,
    /// Oldest first. At most one is older than the window.
    kept: VecDeque<Metrics>,
}

impl Default for Baselines {
    fn default() -> Self {
        let lengths = [
            (TimeWindow::TenMinutes, 600),
            (TimeWindow::ThreeHours, 10_800),
            (TimeWindow::Day, 86_400),
        ];
        Self(lengths.map(|(window, seconds)| Copies {
            window,
            length: Duration::from_secs(seconds),
            kept: VecDeque::new(),
        }))
    }
}

impl Baselines {
    pub fn record(&mut self, now: &Metrics) {
        for Copies { length, kept, .. } in &mut self.0 {
            if kept.back().is_none_or(|last| now.uptime >= last.uptime + *length / PARTS) {
                kept.push_back(now.clone());
            }
            while kept.get(1).is_some_and(|second| now.uptime >= second.uptime + *length) {
                kept.pop_front();
            }
        }
    }

    /// Makes the `recent` figures cover `window`. Capacity stays as it was: as in Storm, it is a
    /// sign of the present, whatever the window.
    pub fn widen(&self, now: &Metrics, window: TimeWindow) -> Metrics {
        let mut wide = now.clone();
        if window == TimeWindow::Recent {
            return wide;
        }
        let then = self.0.iter().find(|copies| copies.window == window).and_then(|copies| {
            copies.kept.front().filter(|oldest| now.uptime >= oldest.uptime + copies.length)
        });
        wide.window = now.uptime - then.map_or(Duration::ZERO, |then| then.uptime);
        for (position, component) in wide.components.iter_mut().enumerate() {
            let then = then.map(|then| &then.components[position]);
            cover(&mut component.recent, &component.total, then.map(|then| &then.total));
            for (index, task) in component.tasks.iter_mut().enumerate() {
                cover(&mut task.recent, &task.total, then.map(|then| &then.tasks[index].total));
            }
        }
        wide
    }
}

/// Makes the `recent` figures those since the start.
pub fn cover_whole_run(metrics: &mut Metrics) {
    metrics.window = metrics.uptime;
    for component in &mut metrics.components {
        component.recent.clone_from(&component.total);
        component.tasks.iter_mut().for_each(|task| task.recent.clone_from(&task.total));
    }
}

fn cover(stats: &mut Stats, total: &Stats, then: Option<&Stats>) {
    let capacity = stats.capacity;
    stats.clone_from(total);
    stats.capacity = capacity;
    let Some(then) = then else { return };
    stats.complete_latency = mean_since(total.complete_latency, then.complete_latency);
    stats.process_latency = mean_since(total.process_latency, then.process_latency);
    stats.execute_latency = mean_since(total.execute_latency, then.execute_latency);
    stats.backpressured = total.backpressured.saturating_sub(then.backpressured);
    reduce([
        (&mut stats.emitted, then.emitted),
        (&mut stats.transferred, then.transferred),
        (&mut stats.executed, then.executed),
        (&mut stats.acked, then.acked),
        (&mut stats.failed, then.failed),
        (&mut stats.errors, then.errors),
        (&mut stats.panics, then.panics),
    ]);
    reduce_failures(&mut stats.failures, &then.failures);
    let streams = stats.inputs.iter_mut().chain(&mut stats.outputs);
    streams.zip(then.inputs.iter().chain(&then.outputs)).for_each(reduce_stream);
}

fn reduce_stream((stream, then): (&mut StreamStats, &StreamStats)) {
    reduce([
        (&mut stream.emitted, then.emitted),
        (&mut stream.transferred, then.transferred),
        (&mut stream.executed, then.executed),
        (&mut stream.acked, then.acked),
        (&mut stream.failed, then.failed),
    ]);
    reduce_failures(&mut stream.failures, &then.failures);
}

fn reduce_failures(failures: &mut BTreeMap<Reason, u64>, then: &BTreeMap<Reason, u64>) {
    reduce(failures.iter_mut().filter_map(|(reason, count)| Some((count, *then.get(reason)?))));
    failures.retain(|_, count| *count > 0);
}

fn reduce<'a>(counts: impl IntoIterator<Item = (&'a mut u64, u64)>) {
    counts.into_iter().for_each(|(count, then)| *count = count.saturating_sub(then));
}

/// Means can be subtracted and percentiles cannot, so those are left at zero.
fn mean_since(now: Latency, then: Latency) -> Latency {
    let mut since = Latency::default();
    (since.count, since.sum) =
        (now.count.saturating_sub(then.count), now.sum.saturating_sub(then.sum));
    since.mean = since.sum.div_f64(since.count.max(1) as f64);
    since
}

/// A day cannot pass in a test of the server, so this feeds in snapshots with a false uptime.
#[cfg(test)]
mod tests {
    use storm_core::Config;
    use storm_local::{LocalCluster, Reliable};
    use storm_macros::topology;

    use super::*;

    #[test]
    fn a_window_forgets_what_is_older_and_the_copies_stay_few() {
        let topology = topology! {
            spout numbers = Reliable::iter(0..0_u64);
            numbers => _;
        };
        let running = LocalCluster::new().submit("idle", Config::default(), topology).unwrap();
        let (mut now, mut baselines) = (running.wait().unwrap().metrics, Baselines::default());
        // An ack a second for two days. They take 10 ms on the first day, and 30 ms on the second.
        let mut waited = Duration::ZERO;
        for second in (10..=172_800).step_by(10) {
            waited += 10 * Duration::from_millis(if second <= 86_400 { 10 } else { 30 });
            now.uptime = Duration::from_secs(second);
            now.components[0].total.acked = second;
            now.components[0].total.complete_latency.sum = waited;
            now.components[0].total.complete_latency.count = second;
            now.components[0].total.complete_latency.mean = waited / second as u32;
            baselines.record(&now);
        }

        for (window, seconds, millis) in [
            (TimeWindow::TenMinutes, 600, 30.0),
            (TimeWindow::ThreeHours, 10_800, 30.0),
            (TimeWindow::AllTime, 172_800, 20.0),
        ] {
            let wide = baselines.widen(&now, window);
            let stats = &wide["numbers"].recent;
            assert!((seconds..=seconds + seconds / 10).contains(&stats.acked), "{}", stats.acked);
            assert_eq!(wide.window.as_secs(), stats.acked);
            assert!((stats.complete_latency.mean.as_secs_f64() * 1e3 - millis).abs() < 0.01);
        }
        assert!(baselines.0.iter().all(|copies| copies.kept.len() <= PARTS as usize + 1));
    }
}
