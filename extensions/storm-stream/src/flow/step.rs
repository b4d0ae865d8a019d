//! The steps inside a fused bolt. Each pushes its results into the next, so no tuple is queued or boxed.

use std::marker::PhantomData;
use std::sync::Arc;

use parking_lot::Mutex;
use storm_core::{Context, DynOutputs, Fault, Tuple};

/// The most values that gather for a step that takes several at once.
pub(super) const MOST_GATHERED: usize = 64;

/// One call of a fused bolt.
pub(super) struct Call {
    /// Counts the task's calls.
    pub serial: u64,
    /// The step that is running, or has failed.
    pub step: usize,
    pub fault: Option<Fault>,
}

pub(super) trait Step<T>: Send {
    fn push(&mut self, tuple: T, outputs: &mut DynOutputs, call: &mut Call);

    /// Whether it is faster with several tuples at once.
    fn takes_lists(&self) -> bool {
        false
    }

    /// Empties the list.
    fn push_list(&mut self, _tuples: &mut Vec<T>, _: &mut DynOutputs, _: &mut Call) {
        unreachable!("it takes no lists")
    }

    /// The steps that follow it, or itself if it keeps anything between calls.
    fn each_buffer(&mut self, _visit: &mut dyn FnMut(&mut dyn Buffer)) {}
}

/// What a step keeps from one call to the next.
pub(super) trait Buffer {
    fn prepare(&mut self, ctx: &Context);
    /// Forgets what this call, which was the last, has added.
    fn undo(&mut self, serial: u64);
    fn release(&mut self, release: Release, outputs: &mut DynOutputs);
}

/// Why a step is asked for what it keeps.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Release {
    /// Its task is about to send its output, or a watermark.
    Output,
    /// A checkpoint or the end of the input has come.
    Everything,
}

pub(super) type BoxedStep<T> = Box<dyn Step<T>>;

/// Hands a step's results to the next step.
pub struct Emitter<'a, T> {
    next: &'a mut dyn Step<T>,
    outputs: &'a mut DynOutputs,
    call: &'a mut Call,
    step: usize,
    gathered: Option<Vec<T>>,
}

impl<T> Emitter<'_, T> {
    /// Gives `tuple` to the steps that follow. Once one of them has failed, it does nothing.
    #[inline]
    pub fn emit(&mut self, tuple: T) {
        if let Some(gathered) = &mut self.gathered {
            gathered.extend([tuple]);
            if gathered.len() == MOST_GATHERED {
                self.push_gathered();
            }
        } else if !self.has_failed() {
            self.next.push(tuple, self.outputs, self.call);
            if !self.has_failed() {
                self.call.step = self.step;
            }
        }
    }

    #[inline]
    fn push_gathered(&mut self) {
        if let Some(gathered) = &mut self.gathered {
            self.next.push_list(gathered, self.outputs, self.call);
            self.call.step = self.step;
        }
    }

    #[inline]
    pub(super) fn has_failed(&self) -> bool {
        self.call.fault.is_some()
    }

    #[cold]
    pub(super) fn fail(&mut self, fault: Fault) {
        self.call.fault.get_or_insert(fault);
    }
}

/// Runs a user's closure, which `EXPANDS` if it may emit several tuples for one.
pub(super) struct Apply<F, U, const EXPANDS: bool> {
    pub apply: F,
    pub step: usize,
    pub next: BoxedStep<U>,
}

impl<T, U, F: FnMut(T, &mut Emitter<'_, U>) + Send, const EXPANDS: bool> Step<T>
    for Apply<F, U, EXPANDS>
{
    fn push(&mut self, tuple: T, outputs: &mut DynOutputs, call: &mut Call) {
        call.step = self.step;
        let gathered =
            (EXPANDS && self.next.takes_lists()).then(|| Vec::with_capacity(MOST_GATHERED / 4));
        let out = &mut Emitter { next: &mut *self.next, outputs, call, step: self.step, gathered };
        (self.apply)(tuple, out);
        out.push_gathered();
    }

    fn each_buffer(&mut self, visit: &mut dyn FnMut(&mut dyn Buffer)) {
        self.next.each_buffer(visit);
    }
}

/// Sends each tuple down one of several branches.
pub(super) struct Branch<F, T> {
    pub choose: F,
    pub step: usize,
    pub branches: Vec<BoxedStep<T>>,
}

impl<T, F: FnMut(&T) -> usize + Send> Step<T> for Branch<F, T> {
    fn push(&mut self, tuple: T, outputs: &mut DynOutputs, call: &mut Call) {
        call.step = self.step;
        let (chosen, count) = ((self.choose)(&tuple), self.branches.len());
        assert!(chosen < count, "it chose branch {chosen}, but has {count}, numbered from 0");
        self.branches[chosen].push(tuple, outputs, call);
    }

    fn each_buffer(&mut self, visit: &mut dyn FnMut(&mut dyn Buffer)) {
        self.branches.iter_mut().for_each(|branch| branch.each_buffer(visit));
    }
}

/// Sends each tuple down every branch, of which there may be none.
struct Tee<T> {
    copy: Option<fn(&T) -> T>,
    branches: Vec<BoxedStep<T>>,
}

impl<T> Step<T> for Tee<T> {
    fn push(&mut self, tuple: T, outputs: &mut DynOutputs, call: &mut Call) {
        let Some(((last, others), copy)) = self.branches.split_last_mut().zip(self.copy) else {
            return;
        };
        for branch in others {
            branch.push(copy(&tuple), outputs, call);
            if call.fault.is_some() {
                return;
            }
        }
        last.push(tuple, outputs, call);
    }

    fn each_buffer(&mut self, visit: &mut dyn FnMut(&mut dyn Buffer)) {
        self.branches.iter_mut().for_each(|branch| branch.each_buffer(visit));
    }
}

/// Emits on the bolt's stream at this position.
pub(super) struct Exit<T>(pub usize, pub PhantomData<fn(T)>);

impl<T: Tuple> Step<T> for Exit<T> {
    fn push(&mut self, tuple: T, outputs: &mut DynOutputs, _: &mut Call) {
        outputs.stream(self.0).emit(tuple);
    }
}

/// A place between steps, from which each task makes its own copy of those that follow.
pub(super) struct Port<T>(Arc<Mutex<Takers<T>>>);

struct Takers<T> {
    makers: Vec<Box<dyn Fn() -> BoxedStep<T> + Send>>,
    copy: Option<fn(&T) -> T>,
    is_taken: bool,
}

impl<T: 'static> Port<T> {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(Takers { makers: Vec::new(), copy: None, is_taken: false })))
    }

    pub fn attach(&self, make: Box<dyn Fn() -> BoxedStep<T> + Send>) {
        self.mark_taken();
        self.0.lock().makers.push(make);
    }

    pub fn mark_taken(&self) {
        self.0.lock().is_taken = true;
    }

    pub fn is_taken(&self) -> bool {
        self.0.lock().is_taken
    }

    /// Lets it have several takers.
    pub fn copy_with(&self, copy: fn(&T) -> T) {
        self.0.lock().copy = Some(copy);
    }

    pub fn instantiate(&self) -> BoxedStep<T> {
        let Takers { makers, copy, .. } = &*self.0.lock();
        match &makers[..] {
            [only] => only(),
            all => Box::new(Tee { copy: *copy, branches: all.iter().map(|make| make()).collect() }),
        }
    }
}

impl<T> Clone for Port<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
