//! A spout task's part in checkpoints.

use std::task::Poll;

use super::{Asker, SpoutDriver};
use crate::checkpoint::snapshot::Snapshot;
use crate::engine::state::saver::Saver;
use crate::engine::task::interface::Saves;
use crate::topology::{Recovery, check};
use crate::{Fault, Outputs, Spout};

impl<S: Spout<Id>, Id: Send + 'static, A: Asker<S, Id, S::Outputs>> SpoutDriver<S, Id, A> {
    pub(super) fn restore(&mut self, mut spout: S) -> Result<S, Fault> {
        let (outputs, ctx) = (self.asker.start(&mut self.outlet.outputs), &self.ctx);
        if let Some(policy) = &ctx.0.layout.checkpoints {
            // One that a closure builds could not be checked at submit.
            let recovery = recovery_of(&mut spout);
            check::recovery(ctx.0.spec(), recovery, policy).map_or(Ok(()), Err)?;
        }
        self.saver = Saver::restore(outputs, spout.participant(), "", ctx)?;
        self.saver.iter().for_each(|saver| self.time.latest = saver.restored_time);
        Ok(spout)
    }

    /// Whether the spout has a part of its own in checkpoints, and is not here to play it.
    fn is_missed(&self) -> bool {
        self.slot.is_none() && self.saver.as_ref().is_some_and(Saver::has_participant)
    }
}

impl<S: Spout<Id>, Id: Send + 'static, A: Asker<S, Id, S::Outputs>> Saves
    for SpoutDriver<S, Id, A>
{
    fn rehearse(&mut self) -> Result<Vec<String>, Fault> {
        let (instance, _) = self.start.unstarted.take().expect("it has not started");
        let mut spout = self.restore(instance(&self.ctx)?)?;
        self.saver.take().unwrap_or_default().into_findings(spout.participant(), &self.ctx)
    }

    fn begin_saving(&mut self) -> bool {
        let Poll::Ready(position) = self.asker.position(&mut self.outlet.outputs) else {
            return false;
        };
        if self.is_missed() {
            return false;
        }
        self.each_tracked(|_, trees, _| trees.save());
        let latest = self.latest_time();
        let Self { saver: Some(saver), slot, ctx, .. } = self else { unreachable!() };
        let participant = slot.as_mut().and_then(|spout| spout.participant());
        ctx.0.must("checkpoint", || saver.begin(position?, participant, latest, ctx));
        true
    }

    fn go_on_saving(&mut self) -> Option<Vec<Snapshot>> {
        self.saver.as_mut()?.go_on(&mut (), true).expect("it has no keyed state")
    }

    fn commit(&mut self) -> bool {
        if self.is_missed() {
            return false;
        }
        self.each_tracked(|_, trees, _| trees.commit());
        let ctx = &self.ctx;
        if let Some(participant) = self.slot.as_mut().and_then(|spout| spout.participant()) {
            ctx.0.must("checkpoint", || participant.commit(ctx));
        }
        true
    }
}

/// What the spout does when it starts from a checkpoint.
pub fn recovery_of<S: Spout<Id>, Id: Send + 'static>(spout: &mut S) -> Recovery {
    let recovery = spout.participant().map(|it| it.recovery()).unwrap_or_default();
    // A request that a restart loses is an error to its caller, so there is nothing to go back to.
    let rewinds = S::MAKES_REQUESTS || S::Outputs::default().position().is_some();
    Recovery { rewinds: recovery.rewinds || rewinds, ..recovery }
}
