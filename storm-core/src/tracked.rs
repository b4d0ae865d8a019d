use std::fmt;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use crate::engine::lineage::claim::Claim;
use crate::{Failure, Fault, Reason, Root};

/// An input tuple that the bolt settles by hand, on any thread, with [`ack`](Self::ack) or
/// [`fail`](Self::fail). Dropping it unsettled fails its tree.
#[must_use = "dropping a `Tracked` fails its tree; call `ack` or `fail`"]
pub struct Tracked<T> {
    pub(crate) tuple: T,
    pub(crate) claim: Claim,
}

impl<T> Tracked<T> {
    /// Reports that the bolt has finished with the tuple.
    #[inline(always)]
    pub fn ack(mut self) {
        self.claim.ack();
    }

    /// Fails the tuple's tree, so that its spout can replay it.
    pub fn fail(self) {
        let failure = Failure::new(Reason::Failed, Some(self.claim.component()));
        self.claim.settle(Err(failure));
    }

    /// Fails the tuple's tree with a cause, which may be permanent or transient.
    pub fn fail_with(self, fault: impl Into<Fault>) {
        let failure = Failure::from_fault(fault.into(), self.claim.component());
        self.claim.settle(Err(failure));
    }

    /// Restarts the message timeout of the tuple's tree.
    pub fn reset_timeout(&self) {
        self.claim.reset_timeout();
    }

    /// Says that the bolt may keep the tuple for this long. Until it is settled or the time is up,
    /// its tree neither times out nor counts towards `max_pending`.
    pub fn hold_for(&self, time: Duration) {
        self.claim.hold_for(time);
    }

    /// Whether a tree that the tuple belongs to is known to have failed, so that a replay may be on
    /// its way. The news takes a moment, counted from `hold_for` or the first call of this.
    pub fn is_dead(&self) -> bool {
        self.claim.is_dead()
    }

    /// The tuple as an anchor, for anchoring to tuples of mixed types.
    pub fn anchor(&self) -> Anchor<'_> {
        Anchor(&self.claim)
    }

    /// The trees that the tuple belongs to: none if it is untracked, and several if it was anchored
    /// to several inputs.
    pub fn trees(&self) -> &[Root] {
        self.claim.roots.as_slice()
    }

    /// Separates the tuple from the duty to settle it.
    pub fn into_parts(self) -> (T, Tracked<()>) {
        (self.tuple, Tracked { tuple: (), claim: self.claim })
    }
}

impl<T> Deref for Tracked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.tuple
    }
}

impl<T> DerefMut for Tracked<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.tuple
    }
}

impl<T: fmt::Debug> fmt::Debug for Tracked<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tracked").field(&self.tuple).finish()
    }
}

/// An unsettled tuple of any type, whose trees a new tuple can join.
#[derive(Clone, Copy)]
pub struct Anchor<'a>(pub(crate) &'a Claim);

/// What [`Out::emit_anchored`](crate::Out::emit_anchored) accepts: one borrowed [`Tracked`] input,
/// or any collection of them.
#[diagnostic::on_unimplemented(
    message = "a tuple cannot be anchored to `{Self}`",
    note = "anchor to borrowed `Tracked` inputs, as in `&a`, `[&a, &b]` or `[a.anchor(), b.anchor()]`",
    note = "if the input is not `Tracked`, a plain `emit` is anchored to it already"
)]
pub trait Anchors<'a> {
    /// Makes the anchors.
    fn into_anchors(self) -> impl Iterator<Item = Anchor<'a>>;
}

#[diagnostic::do_not_recommend]
impl<'a, I: IntoIterator<Item: IntoAnchor<'a>>> Anchors<'a> for I {
    fn into_anchors(self) -> impl Iterator<Item = Anchor<'a>> {
        self.into_iter().map(IntoAnchor::into_anchor)
    }
}

impl<'a, T> Anchors<'a> for &'a Tracked<T> {
    fn into_anchors(self) -> impl Iterator<Item = Anchor<'a>> {
        std::iter::once(self.anchor())
    }
}

impl<'a> Anchors<'a> for Anchor<'a> {
    fn into_anchors(self) -> impl Iterator<Item = Anchor<'a>> {
        std::iter::once(self)
    }
}

/// One item of a collection of [`Anchors`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an anchor",
    note = "anchor to a borrowed `Tracked` input, as in `[&a, &b]` or `[a.anchor(), b.anchor()]`"
)]
pub trait IntoAnchor<'a> {
    /// Makes the anchor.
    fn into_anchor(self) -> Anchor<'a>;
}

impl<'a> IntoAnchor<'a> for Anchor<'a> {
    fn into_anchor(self) -> Anchor<'a> {
        self
    }
}

impl<'a> IntoAnchor<'a> for &Anchor<'a> {
    fn into_anchor(self) -> Anchor<'a> {
        *self
    }
}

impl<'a, T> IntoAnchor<'a> for &'a Tracked<T> {
    fn into_anchor(self) -> Anchor<'a> {
        self.anchor()
    }
}

impl<'a, T> IntoAnchor<'a> for &&'a Tracked<T> {
    fn into_anchor(self) -> Anchor<'a> {
        self.anchor()
    }
}
