//! Storm's windows of ten minutes, three hours and a day. The runtime keeps only totals and the
//! last few seconds, so a window's figures are the difference from a copy made that long ago.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use storm_core::Reason;
use storm_local::metrics::{Latency, Metrics, Stats, StreamStats};

/// A window reaches back at most one such part further than its name says.
const PARTS: u32 = 10;

#[derive(Clone, Copy, Default, PartialEq, serde::Deserialize, serde::Serialize)]
pub enum Window {
    #[serde(rename = "recent")]
    Recent,
    #[serde(rename = "600")]
    TenMinutes,
    #[serde(rename = "10800")]
    ThreeHours,
    #[serde(rename = "86400")]
    Day,
    #[default]
    #[serde(rename = ":all-time")]
    AllTime,
}

impl Window {
    /// In the order that Storm lists them, which scripts rely on.
    pub const ALL: [Self; 5] =
        [Self::TenMinutes, Self::ThreeHours, Self::Day, Self::AllTime, Self::Recent];

    pub fn hint(self) -> &'static str {
        match self {
            Self::Recent => "Recent",
            Self::TenMinutes => "10m 0s",
            Self::ThreeHours => "3h 0m 0s",
            Self::Day => "1d 0h 0m 0s",
            Self::AllTime => "All time",
        }
    }
}

pub struct Baselines([Copies; 3]);

struct Copies {
    window: Window,
    length: Duration,
    /// Oldest first. At most one is older than the window.
    kept: VecDeque<Metrics>,
}

impl Default for Baselines {
    fn default() -> Self {
        let lengths =
            [(Window::TenMinutes, 600), (Window::ThreeHours, 10_800), (Window::Day, 86_400)];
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
    pub fn widen(&self, now: &Metrics, window: Window) -> Metrics {
        let mut wide = now.clone();
        if window == Window::Recent {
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

fn cover(stats: &mut Stats, total: &Stats, then: Option<&Stats>) {
    let capacity = stats.capacity;
    stats.clone_from(total);
    stats.capacity = capacity;
    let Some(then) = then else { return };
    let since_ack = |of: fn(&Stats) -> Latency| mean_since(total, then, of, |stats| stats.acked);
    stats.complete_latency = since_ack(|stats| stats.complete_latency);
    stats.process_latency = since_ack(|stats| stats.process_latency);
    stats.execute_latency =
        mean_since(total, then, |stats| stats.execute_latency, |stats| stats.executed);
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
fn mean_since(
    now: &Stats,
    then: &Stats,
    latency: impl Fn(&Stats) -> Latency,
    count: fn(&Stats) -> u64,
) -> Latency {
    let sum = |stats| latency(stats).mean.as_nanos() * u128::from(count(stats));
    let added = u128::from(count(now).saturating_sub(count(then)));
    let mean = sum(now).saturating_sub(sum(then)).checked_div(added).unwrap_or(0);
    let mut since = Latency::default();
    since.mean = Duration::from_nanos_u128(mean);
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
            now.components[0].total.complete_latency.mean = waited / second as u32;
            baselines.record(&now);
        }

        for (window, seconds, millis) in [
            (Window::TenMinutes, 600, 30.0),
            (Window::ThreeHours, 10_800, 30.0),
            (Window::AllTime, 172_800, 20.0),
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
