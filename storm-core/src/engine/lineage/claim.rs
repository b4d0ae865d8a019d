//! The duty to settle one tuple, which is what a `Tracked` holds.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use storm_acker::Root;

use super::acks::{AckBatch, TreeUpdate};
use super::claims::{ClaimId, Claims};
use super::provisional;
use super::span::Roots;
use crate::{Failure, Fault};

const HOLD_REFUSED: &str = "it called `hold_for` in a stateful topology, where no checkpoint would have \
    the tuple. Keep the tuple in a `State` or `ListState`, and set a timer";

/// A part of its trees' debt. Dropping it unsettled fails them.
pub struct Claim {
    /// `None` once it is settled.
    claims: Option<Arc<Claims>>,
    key: usize,
    pub(crate) roots: Roots,
    /// The XOR of the shares of the tuples that have been anchored to it.
    pub(crate) anchored: AtomicU64,
    is_held: AtomicBool,
    died: OnceLock<Arc<AtomicBool>>,
}

impl Claim {
    #[inline(always)]
    pub(super) fn new(claims: Arc<Claims>, id: ClaimId, roots: Roots) -> Self {
        Self {
            claims: Some(claims),
            key: id.key,
            roots,
            anchored: 0.into(),
            is_held: false.into(),
            died: OnceLock::new(),
        }
    }

    fn claims(&self) -> &Arc<Claims> {
        self.claims.as_ref().expect("settling uses it up")
    }

    pub(crate) fn component(&self) -> Arc<str> {
        self.claims().env.name()
    }

    #[inline(always)]
    pub(crate) fn ack(&mut self) {
        // A claim on several trees may have announced a join, which its ack must not overtake.
        let is_plain = *self.anchored.get_mut() == 0
            && !*self.is_held.get_mut()
            && !matches!(self.roots, Roots::Many(_));
        if is_plain {
            self.claims = self.claims.take().and_then(|claims| provisional::ack(claims, self.key));
        }
        if self.claims.is_some() {
            self.deliver(Some(Ok(())));
        }
    }

    pub(crate) fn settle(mut self, result: Result<(), Failure>) {
        self.deliver(Some(result));
    }

    fn deliver(&mut self, result: Option<Result<(), Failure>>) {
        let claims = self.claims.take().expect("it is settled once");
        claims.settle(self.key, result, *self.anchored.get_mut(), *self.is_held.get_mut());
    }

    pub(crate) fn reset_timeout(&self) {
        self.claims().env.host.timeouts.still_working();
        self.claims().has_shown_life.store(true, Relaxed);
        self.post(&TreeUpdate::Extend(Duration::ZERO));
    }

    pub(crate) fn hold_for(&self, time: Duration) {
        let env = &self.claims().env;
        if env.is_stateful() {
            return env.host.errors.abort("execute", Fault::permanent(HOLD_REFUSED));
        }
        self.post(&TreeUpdate::Extend(time));
        if !self.is_held.swap(true, Relaxed) {
            self.post(&TreeUpdate::Hold);
        }
        self.watch();
    }

    pub(crate) fn is_dead(&self) -> bool {
        self.watch().load(Relaxed)
    }

    fn watch(&self) -> &AtomicBool {
        self.died.get_or_init(|| {
            let died = Arc::<AtomicBool>::default();
            self.post(&TreeUpdate::Watch(Some(died.clone())));
            died
        })
    }

    /// Posts at once, because the task may be in the very call that needs more time.
    fn post(&self, update: &TreeUpdate) {
        for &root in self.roots.as_slice() {
            let mut batch = AckBatch::default();
            batch.update(&Roots::One(root), update);
            self.claims().env.host.mailboxes.post(root.ledger(), batch);
        }
    }
}

impl Drop for Claim {
    #[inline(always)]
    fn drop(&mut self) {
        if self.claims.is_some() {
            self.deliver(None);
        }
    }
}

/// The claim of an async call, which lasts until the call ends.
pub struct CallClaim {
    pub(crate) claim: Claim,
    /// The share for a claim that the call hands to the user, and that claim once it has.
    delegate_share: u64,
    delegate: Option<ClaimId>,
}

impl CallClaim {
    pub(crate) fn new(claim: Claim, delegate_share: u64) -> Self {
        Self { claim, delegate_share, delegate: None }
    }

    /// Splits off a claim for the user to settle.
    pub(crate) fn delegate(&mut self) -> Claim {
        let (claims, Claim { key, roots, .. }) = (self.claim.claims(), &self.claim);
        let id = *self.delegate.insert(claims.delegate(*key, self.delegate_share));
        Claim::new(claims.clone(), id, roots.clone())
    }

    pub(crate) fn has_delegate(&self) -> bool {
        self.delegate.is_some()
    }

    /// The result of a call that failed, given that its delegate may have failed already.
    pub(crate) fn result_after(&self, failure: Failure) -> Result<(), Failure> {
        let is_covered = self.delegate.is_some_and(|id| self.claim.claims().blame(id, &failure));
        if is_covered { Ok(()) } else { Err(failure) }
    }
}

/// Adds `share` to the debt of every tree of the anchors, once each, and returns those trees.
pub(crate) fn join_trees<'a>(mut anchors: impl Iterator<Item = &'a Claim>, share: u64) -> Roots {
    let Some(first) = anchors.next() else { return Roots::None };
    let Some(second) = anchors.next() else {
        first.anchored.fetch_xor(share, Relaxed);
        return first.roots.clone();
    };
    let claims = [first, second].into_iter().chain(anchors);
    let mut trees: Vec<(Root, &Claim)> = claims
        .flat_map(|claim| claim.roots.as_slice().iter().map(move |&root| (root, claim)))
        .collect();
    trees.sort_by_key(|&(root, _)| root);
    trees.dedup_by_key(|&mut (root, _)| root);
    for &(root, claim) in &trees {
        if let Roots::One(_) = claim.roots {
            claim.anchored.fetch_xor(share, Relaxed);
        } else {
            // Its share is owed to all its trees, some of which another anchor may cover. This
            // event reaches the ledger before the claim's own ack, so the tree cannot end early.
            claim.claims().join(root, share);
        }
    }
    match trees[..] {
        [] => Roots::None,
        [(root, _)] => Roots::One(root),
        _ => Roots::Many(Arc::new(trees.iter().map(|&(root, _)| root).collect())),
    }
}
