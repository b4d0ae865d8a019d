//! Paces and reports the writes that fail through no fault of their tuples.

use std::time::{Duration, Instant};

use storm_core::meter::Gauge;
use storm_core::{Context, Fault};

use storm_core::BackOff;

/// One try a second is no load on a server, and its return is noticed soon.
const PAUSES: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(1));

pub struct Outage {
    back_off: BackOff,
    /// When it began, and its latest cause.
    current: Option<(Instant, Fault)>,
    seconds: Gauge,
}

impl Outage {
    pub fn new(ctx: &Context) -> Self {
        let back_off = BackOff::new(PAUSES.0, PAUSES.1, ctx);
        Self { back_off, current: None, seconds: ctx.gauge("outage_seconds") }
    }

    pub fn cause(&self) -> Option<&Fault> {
        self.current.as_ref().map(|(_, cause)| cause)
    }

    /// How long to wait before the next write.
    pub fn pause(&mut self) -> Duration {
        if self.current.is_some() { self.back_off.next_pause() } else { Duration::ZERO }
    }

    pub fn go_on(&mut self, cause: Fault, ctx: &Context) {
        ctx.report_error(format_args!("{cause}; the sink holds its tuples, and keeps trying"));
        let began = self.current.as_ref().map_or_else(|| ctx.now(), |&(began, _)| began);
        self.seconds.set((ctx.now() - began).as_secs_f64());
        self.current = Some((began, cause));
    }

    pub fn end(&mut self, ctx: &Context) {
        let Some((began, _)) = self.current.take() else { return };
        let (topology, component) = (ctx.topology_name(), ctx.component());
        let (task, lasted) = (ctx.task_id().number(), ctx.now() - began);
        tracing::info!(topology, component, task, "writing again, after {lasted:.1?}");
        self.back_off.reset();
        self.seconds.set(0.0);
    }
}
