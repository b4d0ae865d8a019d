use parking_lot::Mutex;

use super::offsets::Offsets;

/// One assignment of one partition to this task.
///
/// Each record is settled on the lease that it was read under, and only current leases are
/// committed. So an ack from an earlier assignment of the same partition moves nothing.
pub struct Lease {
    pub partition: i32,
    state: Mutex<State>,
}

struct State {
    offsets: Offsets,
    is_revoked: bool,
}

impl Lease {
    pub fn new(partition: i32, start: i64) -> Self {
        let state = State { offsets: Offsets::starting_at(start), is_revoked: false };
        Self { partition, state: Mutex::new(state) }
    }

    /// Notes that a record is about to be emitted. Once revoked, it refuses.
    #[inline]
    pub fn admit(&self, offset: i64) -> bool {
        let mut state = self.state.lock();
        if !state.is_revoked {
            state.offsets.emit(offset);
        }
        !state.is_revoked
    }

    /// Notes that every record below `next` has been offered to [`admit`](Self::admit).
    pub fn pass_to(&self, next: i64) {
        let mut state = self.state.lock();
        if !state.is_revoked {
            state.offsets.pass_to(next);
        }
    }

    #[inline]
    pub fn settle(&self, offset: i64) {
        self.state.lock().offsets.settle(offset);
    }

    pub fn revoke(&self) {
        self.state.lock().is_revoked = true;
    }

    pub fn is_revoked(&self) -> bool {
        self.state.lock().is_revoked
    }

    pub fn is_settled(&self) -> bool {
        self.state.lock().offsets.is_settled()
    }

    pub fn commit_point(&self) -> i64 {
        self.state.lock().offsets.commit_point()
    }
}
