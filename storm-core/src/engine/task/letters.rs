//! A bolt's `dead_letters`: a stream for each type of input whose letters are wired.

use std::any::Any;

use crate::engine::exchange::buffer::{AnyBuffer, OutputBuffer};
use crate::{AnyTuple, DeadLetter, Tuple};

pub type AnyLetter = DeadLetter<Box<dyn AnyTuple>>;

/// Makes the buffer of one such stream.
pub type MakeLetters = fn() -> Box<dyn Letters>;

pub trait Letters: Send {
    fn buffer(&mut self) -> &mut dyn AnyBuffer;
    /// Emits the letter, or gives it back if it is of another type.
    fn offer(&mut self, letter: AnyLetter) -> Option<AnyLetter>;
}

pub fn letters_of<T: Tuple>() -> Box<dyn Letters> {
    Box::new(OutputBuffer::<DeadLetter<T>>::new(false))
}

impl<T: Tuple> Letters for OutputBuffer<DeadLetter<T>> {
    fn buffer(&mut self) -> &mut dyn AnyBuffer {
        self
    }

    fn offer(&mut self, letter: AnyLetter) -> Option<AnyLetter> {
        if !(&*letter.tuple as &dyn Any).is::<T>() {
            return Some(letter);
        }
        let DeadLetter { tuple, tries, component, cause } = letter;
        let tuple = *(tuple as Box<dyn Any>).downcast().expect("checked above");
        self.push(DeadLetter { tuple, tries, component, cause }, None, |_, _| {});
        None
    }
}
