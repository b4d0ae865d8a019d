//! Makes a spout task's watermark from the times of what it emits.

use super::{Asker, SpoutDriver};
use crate::watermark::{Activity, Progress, Watermark};
use crate::{Outputs, Spout, Timestamp};

pub struct SourceTime {
    /// The greatest event time that it has emitted, in earlier runs too.
    pub latest: Timestamp,
    pub activity: Activity,
    /// What the spout itself last said, if it keeps time by partition.
    own: Option<Progress>,
}

impl SourceTime {
    pub const START: Self = Self { latest: Timestamp::MIN, activity: Activity::Active, own: None };
}

impl<S: Spout<Id>, Id: Send + 'static, A: Asker<S, Id, S::Outputs>> SpoutDriver<S, Id, A> {
    pub(super) fn latest_time(&mut self) -> Timestamp {
        let latest = &mut self.time.latest;
        self.outlet.outputs.each(|output| *latest = output.latest_time().max(*latest));
        *latest
    }

    pub(super) fn make_watermark(&mut self) -> Watermark {
        let (latest, promised) = (self.latest_time(), self.ctx.watermark());
        if let Some(spout) = &mut self.slot {
            self.time.own = spout.participant().and_then(|it| it.progress());
        }
        let disorder = self.ctx.0.spec().options.disorder.expect("it makes watermarks");
        let (time, activity, partition) = match (self.time.activity, &self.time.own) {
            (Activity::Ended, _) => (latest, Activity::Ended, None),
            (_, Some(own)) => (own.watermark.time, own.watermark.activity, own.partition.clone()),
            (activity, None) => (Watermark::trailing(latest, disorder), activity, None),
        };
        let watermark = Watermark { time: time.max(promised), activity };
        *self.ctx.0.record.progress.lock() = Some(Progress { watermark, partition });
        watermark
    }
}
