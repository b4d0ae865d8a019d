//! What the benchmarks share: a figure over several rounds, and a process's peak memory.

use std::{fmt, fs};

use anyhow::{Context, Result};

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
    fn a_summary_shows_the_median_and_the_range() {
        let shown = |values: &[f64]| Summary::of(values.to_vec()).map(|it| it.to_string());
        assert_eq!(shown(&[1234.5, 0.25, 12.34]).unwrap(), "12.3 (0.250-1234)");
        assert_eq!(shown(&[4.0, 1.0]).unwrap(), "2.50 (1.00-4.00)");
        assert_eq!(shown(&[]), None);
    }
}
