//! What every kind of keyed state can do.

use crate::engine::state::scoped::AnyState;

/// How generated code reaches a state parameter.
pub trait Managed {
    /// What it needs to encode its values.
    type Coder;
    /// An empty one.
    fn create(coder: Self::Coder) -> Self;
    /// What the engine works on.
    fn erased(state: &mut Self) -> &mut dyn AnyState;
}

/// A [`Managed`] parameter that has a current key.
pub trait KeyedState<K> {
    /// Where that key is kept.
    fn key_slot(state: &mut Self) -> &mut Option<K>;
}

/// Implements those traits and the shared methods, for a struct around a `Scoped`.
macro_rules! keyed_state {
    ($name:ident<K, $($parameter:ident),*> where [$($bounds:tt)*], $coder:ty => $scoped:expr) => {
        impl<K: $crate::StateKey, $($parameter),*> $name<K, $($parameter),*> where $($bounds)* {
            /// The key of the current input or timer.
            ///
            /// # Panics
            /// Where there is none, as in `tick` and `finish`. So do all methods that act on it.
            #[inline]
            pub fn key(&self) -> &K {
                $crate::engine::state::scoped::current(&self.0.key)
            }

            /// How many keys this task has something for.
            pub fn key_count(&self) -> usize {
                self.0.data.len()
            }

            /// Calls `visit` with each of those keys as the current one, in no order.
            pub fn for_each_key(&mut self, visit: impl FnMut(&mut Self)) {
                Scoped::for_each_key(self, |state| &mut state.0, visit);
            }

            /// The same, with each of those keys as the current one of `other` too.
            pub fn for_each_key_with<S: super::KeyedState<K>>(
                &mut self,
                other: &mut S,
                mut visit: impl FnMut(&mut Self, &mut S),
            ) {
                let own = S::key_slot(other).take();
                self.for_each_key(|state| {
                    S::key_slot(other).clone_from(&state.0.key);
                    visit(state, other);
                });
                *S::key_slot(other) = own;
            }

            /// Removes what the current key has. Its timers stay.
            pub fn clear(&mut self) {
                self.0.remove();
            }

            /// Has the current key [cleared](Self::clear) after this long by the clock, in place of
            /// any earlier expiry.
            pub fn expire_after(&mut self, time: std::time::Duration) {
                self.0.expire_at($crate::state::Domain::Clock, self.0.now() + time);
            }

            /// The same, once the watermark has reached `time`. The end of the input expires nothing
            /// that is later than its last event or timer.
            pub fn expire_at(&mut self, time: $crate::Timestamp) {
                self.0.expire_at($crate::state::Domain::Event, time);
            }

            /// Has the bolt's `timer` run with the current key, once the watermark has reached `time`
            /// or the input has ended. A key may have many timers, but only one for each time.
            pub fn wake_at(&mut self, time: $crate::Timestamp) {
                self.0.wake_at($crate::state::Domain::Event, time);
            }

            /// The same, once the clock has reached `time`.
            pub fn wake_at_clock(&mut self, time: $crate::Timestamp) {
                self.0.wake_at($crate::state::Domain::Clock, time);
            }

            /// Sets a timer on the clock for this long from now.
            pub fn wake_after(&mut self, time: std::time::Duration) {
                self.wake_at_clock(self.0.now() + time);
            }

            /// Cancels the timer that was set for the current key and this time through this state.
            pub fn cancel_timer(&mut self, time: $crate::Timestamp) {
                self.0.cancel_timer(time);
            }

            /// Cancels the timers that were set for the current key through this state.
            pub fn cancel_timers(&mut self) {
                self.0.cancel_timers();
            }
        }

        impl<K: $crate::StateKey, $($parameter),*> super::Managed for $name<K, $($parameter),*>
        where
            $($bounds)*
        {
            type Coder = $coder;

            fn create(coder: $coder) -> Self {
                Self($scoped(coder))
            }

            #[inline(always)]
            fn erased(state: &mut Self) -> &mut dyn $crate::engine::state::scoped::AnyState {
                &mut state.0
            }
        }

        impl<K, $($parameter),*> super::KeyedState<K> for $name<K, $($parameter),*> where $($bounds)* {
            #[inline(always)]
            fn key_slot(state: &mut Self) -> &mut Option<K> {
                &mut state.0.key
            }
        }
    };
}

pub(super) use keyed_state;
