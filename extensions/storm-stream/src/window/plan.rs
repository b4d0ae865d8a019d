//! A window's settings, as numbers that have been checked.

use std::time::Duration;

use jiff::tz::TimeZone;
use storm_core::Fault;

use super::grid::{Grid, LONGEST};

/// Each tuple gives a result in each of its windows, so more than this is surely a mistaken unit.
const MOST_OVERLAP: i64 = 100_000;

/// How a key's tuples are divided into windows.
#[derive(Clone, Debug)]
pub enum Cut {
    Grid(Grid),
    /// Sessions.
    Gap(i64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    EventTime,
    Clock,
    Tuples,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub cut: Cut,
    pub unit: Unit,
    pub lateness: i64,
    pub early_every: Option<Duration>,
    /// The first thing that is wrong. It waits for `prepare`, whose error names the component.
    problem: Option<String>,
}

impl Plan {
    fn new(unit: Unit) -> Self {
        Self { cut: Cut::Gap(1), unit, lateness: 0, early_every: None, problem: None }
    }

    pub fn sliding(size: Duration, slide: Duration) -> Self {
        let mut plan = Self::new(Unit::EventTime);
        let grid = Grid::regular(plan.length("size", size), plan.length("slide", slide));
        plan.on(grid)
    }

    pub fn daily(zone: &str) -> Self {
        let mut plan = Self::new(Unit::EventTime);
        let known = TimeZone::get(zone).ok().filter(|zone| !zone.is_unknown());
        plan.require(known.is_some(), || {
            format!("time zone `{zone}` is unknown; give an IANA name such as `Europe/Oslo`")
        });
        plan.on(Grid::days(known.unwrap_or(TimeZone::UTC)))
    }

    pub fn session(gap: Duration) -> Self {
        let mut plan = Self::new(Unit::EventTime);
        plan.cut = Cut::Gap(plan.length("gap", gap));
        plan
    }

    /// Windows over the positions of a key's tuples, which end at each multiple of `slide`.
    pub fn counting(size: usize, slide: usize) -> Self {
        let mut plan = Self::new(Unit::Tuples);
        let [size, slide] = [size, slide].map(|count| {
            let checked = count.try_into().unwrap_or(i64::MAX).clamp(1, LONGEST);
            plan.require(count > 0, || "count is 0; make it at least 1".into());
            checked
        });
        plan.on(Grid { offset: (-size).rem_euclid(slide), ..Grid::regular(size, slide) })
    }

    fn on(mut self, grid: Grid) -> Self {
        self.require(grid.size <= grid.slide.saturating_mul(MOST_OVERLAP), || {
            format!("size is over {MOST_OVERLAP} times its slide; make the slide longer")
        });
        Self { cut: Cut::Grid(grid), ..self }
    }

    pub fn set_offset(&mut self, offset: Duration) {
        self.require_millis("offset", offset);
        match &mut self.cut {
            Cut::Grid(grid) => grid.offset = (offset.as_millis() % grid.slide as u128) as i64,
            Cut::Gap(_) => self.require(false, || {
                "offset means nothing for a session, which starts with a tuple; remove it".into()
            }),
        }
    }

    pub fn set_early_every(&mut self, period: Duration) {
        self.length("period of early results", period);
        self.early_every = Some(period);
    }

    fn length(&mut self, what: &str, length: Duration) -> i64 {
        let millis = millis(length);
        self.require_millis(what, length);
        self.require(millis > 0, || format!("{what} is zero; make it at least 1 ms"));
        self.require(millis <= LONGEST, || format!("{what} is millions of years; make it shorter"));
        millis.clamp(1, LONGEST)
    }

    fn require_millis(&mut self, what: &str, length: Duration) {
        let is_whole = length.subsec_nanos().is_multiple_of(1_000_000) || millis(length) > LONGEST;
        self.require(is_whole, || format!("{what} is {length:?}; make it whole milliseconds"));
    }

    fn require(&mut self, holds: bool, problem: impl FnOnce() -> String) {
        if !holds {
            self.problem.get_or_insert_with(problem);
        }
    }

    pub fn check(&self) -> Result<(), Fault> {
        let fault = |problem| Err(Fault::permanent(format_args!("its window's {problem}")));
        self.problem.as_ref().map_or(Ok(()), fault)
    }

    /// All that gives saved panes their meaning. Checkpoints hold this text, so it must not change.
    pub fn describe(&self) -> String {
        let (unit, domain) = match self.unit {
            Unit::EventTime => ("ms", ""),
            Unit::Clock => ("ms", " by the clock"),
            Unit::Tuples => ("tuples", ""),
        };
        let mut text = match &self.cut {
            Cut::Gap(gap) => format!("sessions with a gap of {gap} ms"),
            Cut::Grid(Grid { zone: Some(zone), .. }) => {
                format!("days in {}", zone.iana_name().unwrap_or("UTC"))
            }
            Cut::Grid(Grid { size, slide, .. }) if size == slide => {
                format!("windows of {size} {unit}")
            }
            Cut::Grid(Grid { size, slide, .. }) => format!("windows of {size} {unit} each {slide}"),
        };
        if let Some(grid) = self.grid().filter(|it| it.offset > 0 && self.unit != Unit::Tuples) {
            text += &format!(" offset by {} ms", grid.offset);
        }
        if self.lateness > 0 {
            text += &format!(" that allow {} ms of lateness", self.lateness);
        }
        text + domain
    }

    #[inline]
    pub fn grid(&self) -> Option<&Grid> {
        if let Cut::Grid(grid) = &self.cut { Some(grid) } else { None }
    }
}

pub fn millis(length: Duration) -> i64 {
    length.as_millis().try_into().unwrap_or(i64::MAX)
}
