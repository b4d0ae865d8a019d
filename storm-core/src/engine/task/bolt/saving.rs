//! A bolt task's part in checkpoints.

use std::sync::atomic::Ordering::Relaxed;

use super::{BoltDriver, Stateful};
use crate::checkpoint::lookup::Found;
use crate::checkpoint::snapshot::Snapshot;
use crate::engine::state::saver::Saver;
use crate::engine::task::interface::{Calls, Saves};
use crate::time::nanos;
use crate::watermark::Watermark;
use crate::{Bolt, Fault, Outputs, Timestamp, catch_panic};

impl<B: Bolt> BoltDriver<B> {
    pub(super) fn restore(&mut self, mut bolt: B) -> Result<B, Fault> {
        let (outputs, settings) = (&mut self.outlet.outputs, bolt.state_settings());
        let saver = Saver::restore(outputs, bolt.participant(), &settings, &self.ctx)?;
        if let Some(saver) = saver.as_ref().filter(|_| self.ctx.has_watermarks()) {
            self.receive_watermark(Watermark::active(saver.restored_time));
        }
        self.acks.has_state = self.ctx.0.spec().has_state;
        self.stateful = saver.map(|saver| {
            let is_careful = self.must_be_careful(&bolt);
            self.ctx.0.is_careful.store(is_careful, Relaxed);
            Box::new(Stateful {
                saver,
                is_careful,
                is_broken: false,
                failed_timer: None,
                failed_barrier: None,
                is_behind_clock: false,
                is_behind_watermark: false,
                chain: (0, Timestamp::MIN),
                timer_key: Box::new(()),
                upcoming_keys: Box::new(()),
                is_cut: false,
                is_dirty: false,
                held_since: None,
                is_frozen: false,
            })
        });
        Ok(bolt)
    }

    /// It differs after a call that adds or removes a key, or changes one that was saved.
    pub(super) fn census(&mut self) -> Vec<[usize; 2]> {
        let mut all = Vec::new();
        self.outlet
            .outputs
            .each_state(|_, it| it.each_log(&mut |_, _, log| all.push(log.census())));
        all
    }

    pub(super) fn find(&mut self, state: usize, key: &[u8]) -> Option<Result<Found, Fault>> {
        self.stateful.as_ref().filter(|stateful| !stateful.is_broken && !stateful.is_cut)?;
        let (mut found, mut positions) = (None, 0..);
        self.outlet.outputs.each_state(|_, it| {
            if positions.next() == Some(state) {
                found = Some(catch_panic(|| Ok(it.look_up(key)?)));
            }
        });
        found
    }

    /// Calls `barrier` if that is due, and returns whether it is done with.
    fn warn_of_barrier(&mut self) -> bool {
        let (now, is_async) = (self.ctx.0.now(), self.drive.is_some());
        if !self.stateful().is_dirty {
            return true;
        }
        let past = self.stateful().failed_barrier;
        let is_set_back = past.is_some_and(|(_, due)| now < due);
        // An async bolt's calls share it.
        if is_set_back || (is_async && self.drive(false).in_flight > self.acks.retries.len()) {
            return false;
        }
        let result = self.call_undoably(B::barrier);
        let is_done = result.is_ok();
        self.stateful().failed_barrier = self.next_try("barrier", result, past);
        self.stateful().is_dirty = !is_done;
        is_done
    }

    /// Ends the run if the `Tracked` tuples that a barrier waits for have shown no life for too long.
    fn watch_claims(&mut self) {
        let (now, shows_life) = (self.ctx.0.now(), self.acks.claims.show_life());
        let timeout = self.ctx.0.layout.message_timeout(self.ctx.task_id());
        let since = self.stateful().held_since.filter(|_| !shows_life).unwrap_or(now);
        self.stateful().held_since = Some(since);
        if now - since >= nanos(timeout) {
            self.stateful().is_broken = true;
            let fault = Fault::permanent(format_args!(
                "it has held `Tracked` tuples for {timeout:?} while a checkpoint waits for them. \
                 Settle them in a `barrier` method, or keep them in a `State` or `ListState`"
            ));
            self.ctx.0.host.errors.abort("checkpoint", fault);
        }
    }
}

impl<B: Bolt> Saves for BoltDriver<B> {
    fn rehearse(&mut self) -> Result<Vec<String>, Fault> {
        let (instance, _) = self.start.unstarted.take().expect("it has not started");
        let (mut bolt, ctx) = (instance(&self.ctx)?, &self.ctx);
        let (outputs, settings) = (&mut self.outlet.outputs, bolt.state_settings());
        let saver = Saver::restore(outputs, bolt.participant(), &settings, ctx)?;
        saver.unwrap_or_default().into_findings(bolt.participant(), ctx)
    }

    fn begin_saving(&mut self) -> bool {
        if self.stateful().is_broken || !self.warn_of_barrier() {
            return false;
        }
        let is_busy = self.drive(false).in_flight > 0;
        if !self.acks.claims.are_collected() {
            self.watch_claims();
            return false;
        } else if is_busy {
            return false;
        }
        let Self { bolt: Some(bolt), stateful: Some(stateful), ctx, .. } = self else {
            unreachable!()
        };
        stateful.held_since = None;
        let time = self.time.current.time;
        let begun =
            ctx.0.must("checkpoint", || stateful.saver.begin(None, bolt.participant(), time, ctx));
        stateful.is_broken = begun.is_none();
        // Its letters so far belong to this checkpoint.
        self.with_setbacks(Calls::NONE);
        begun.is_some()
    }

    fn go_on_saving(&mut self) -> Option<Vec<Snapshot>> {
        let Self { stateful: Some(stateful), outlet, ctx, .. } = self else { unreachable!() };
        let save = || stateful.saver.go_on(&mut outlet.outputs, !stateful.is_frozen);
        ctx.0.must("checkpoint", save).unwrap_or(Some(Vec::new()))
    }

    fn commit(&mut self) -> bool {
        self.outlet.outputs.each_state(|_, it| it.each_log(&mut |_, _, log| log.commit()));
        let ctx = &self.ctx;
        if let Some(participant) = self.bolt.as_mut().and_then(B::participant) {
            ctx.0.must("checkpoint", || participant.commit(ctx));
        }
        true
    }
}
