//! What the benchmarks share: rounds, a figure over them, a chart, and a process's peak memory.

mod chart;

use std::{fmt, fs};

use anyhow::{Context, Result};

pub use chart::{Bar, Chart};

#[derive(Clone, Copy)]
pub struct Summary {
    pub median: f64,
    pub least: f64,
    pub most: f64,
}

impl Summary {
    pub fn of(mut values: Vec<f64>) -> Option<Self> {
        values.sort_by(f64::total_cmp);
        let (&least, &most) = (values.first()?, values.last()?);
        let median = values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]);
        Some(Self { median, least, most })
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [median, least, most] = [self.median, self.least, self.most].map(three_digits);
        write!(f, "{median} ({least}-{most})")
    }
}

/// Measures each case once in a round, with every other round backwards. Returns each case's samples.
pub fn interleave<C, S>(
    rounds: u32,
    cases: &mut [C],
    mut measure: impl FnMut(&mut C) -> Result<S>,
) -> Result<Vec<Vec<S>>> {
    let mut samples = Vec::from_iter(cases.iter().map(|_| Vec::new()));
    for round in 0..rounds {
        let mut turns: Vec<_> = cases.iter_mut().zip(&mut samples).collect();
        if round % 2 == 1 {
            turns.reverse();
        }
        for (case, samples) in turns {
            samples.push(measure(case)?);
        }
    }
    Ok(samples)
}

/// Drops the decimals that would claim more than three significant digits.
pub fn three_digits(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 5.0) as usize;
    format!("{value:.decimals$}")
}

/// The most memory that a process has had resident.
pub fn peak_resident_bytes(process: u32) -> Result<u64> {
    let path = format!("/proc/{process}/status");
    let status = fs::read_to_string(&path)
        .with_context(|| format!("cannot read {path}; the benchmarks need Linux"))?;
    let kibibytes: u64 = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")?.trim().parse().ok())
        .with_context(|| format!("{path} gives no peak memory; has the process ended?"))?;
    Ok(kibibytes * 1024)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_other_round_runs_backwards() {
        let mut turns = 0..;
        let samples = interleave(3, &mut [(); 2], |_| Ok(turns.next().unwrap())).unwrap();
        assert_eq!(samples, [[0, 3, 4], [1, 2, 5]]);
    }

    #[test]
    fn a_summary_shows_the_median_and_the_range() {
        let shown = |values: &[f64]| Summary::of(values.to_vec()).map(|it| it.to_string());
        assert_eq!(shown(&[1234.5, 0.25, 12.34]).unwrap(), "12.3 (0.250-1234)");
        assert_eq!(shown(&[4.0, 1.0]).unwrap(), "2.50 (1.00-4.00)");
        assert_eq!(shown(&[]), None);
    }
}
