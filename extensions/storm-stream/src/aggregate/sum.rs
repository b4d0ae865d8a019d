//! Sums that are exact, and so the same in any order.

use std::any::type_name;

use storm_core::{Fault, Tuple};
use storm_macros::tuple;

use super::contract::Aggregate;

/// The sum of a number from each tuple.
#[derive(Clone)]
pub struct Sum<F>(pub(crate) F);

impl<T, N: Number, F: Fn(&T) -> N + Clone + Send + 'static> Aggregate<T> for Sum<F> {
    type Acc = N::Total;
    type Output = N;

    fn start(&self) -> N::Total {
        N::Total::default()
    }

    #[inline]
    fn add(&self, total: &mut N::Total, tuple: T) {
        self.0(&tuple).add_to(total);
    }

    #[inline]
    fn merge(&self, earlier: N::Total, later: N::Total) -> N::Total {
        N::merge(earlier, later)
    }

    fn result(&self, total: N::Total) -> Result<N, Fault> {
        N::from_total(total).ok_or_else(|| {
            let name = type_name::<N>();
            Fault::permanent(format_args!("a sum does not fit in `{name}`; sum a wider type"))
        })
    }
}

/// A number that can be summed: any integer or float.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be summed",
    label = "should give an integer or a float",
    note = "add up any other type with `fold` or `reduce`"
)]
pub trait Number: Tuple {
    /// A sum so far, which loses nothing.
    type Total: Tuple + Default;

    /// Adds this to a sum.
    fn add_to(self, total: &mut Self::Total);

    /// The sum of two sums.
    fn merge(earlier: Self::Total, later: Self::Total) -> Self::Total;

    /// The sum, if this type can hold it.
    fn from_total(total: Self::Total) -> Option<Self>;
}

const TOO_LARGE: &str = "a sum does not fit in `i128`; use `fold` with a wider type";

macro_rules! integers {
    ($($type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Number for $type {
            type Total = i128;

            #[inline]
            fn add_to(self, total: &mut i128) {
                *total = Self::merge(*total, self.try_into().expect(TOO_LARGE));
            }

            #[inline]
            fn merge(earlier: i128, later: i128) -> i128 {
                earlier.checked_add(later).expect(TOO_LARGE)
            }

            fn from_total(total: i128) -> Option<Self> {
                total.try_into().ok()
            }
        }
    )*};
}

integers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);

macro_rules! floats {
    ($($type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Number for $type {
            type Total = Expansion;

            #[inline]
            fn add_to(self, total: &mut Expansion) {
                total.add(self.into());
            }

            fn merge(mut earlier: Expansion, later: Expansion) -> Expansion {
                later.parts.into_iter().for_each(|part| earlier.add(part));
                earlier.not_finite += later.not_finite;
                earlier
            }

            fn from_total(total: Expansion) -> Option<Self> {
                Some(total.rounded() as Self)
            }
        }
    )*};
}

floats!(f32, f64);

/// A sum of floats without rounding, by Shewchuk's method.
#[tuple]
#[derive(Default)]
pub struct Expansion {
    /// They add up to the sum, rise in magnitude, and have no bits in common. There are seldom over three.
    parts: Vec<f64>,
    /// The sum of the infinities and NaNs.
    not_finite: f64,
}

/// The rounded sum, and what rounding took from it.
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let (large, small) = if a.abs() < b.abs() { (b, a) } else { (a, b) };
    let sum = large + small;
    (sum, small - (sum - large))
}

impl Expansion {
    fn add(&mut self, mut carry: f64) {
        self.parts.retain_mut(|part| {
            (carry, *part) = two_sum(carry, *part);
            *part != 0.0
        });
        if carry.is_finite() {
            self.parts.push(carry);
        } else {
            self.parts.clear();
            self.not_finite += carry;
        }
    }

    /// The nearest float, whichever parts stand for the sum.
    fn rounded(mut self) -> f64 {
        let (mut sum, mut lost) = (0.0, 0.0);
        while lost == 0.0
            && let Some(part) = self.parts.pop()
        {
            (sum, lost) = two_sum(sum, part);
        }
        // If exactly half a unit was lost, the smaller parts decide which way to round.
        let leans_further = self.parts.last().is_some_and(|part| part.signum() == lost.signum());
        let neighbour = sum + 2.0 * lost;
        self.not_finite
            + if leans_further && neighbour - sum == 2.0 * lost { neighbour } else { sum }
    }
}
