//! One request's replies on their way to an answer, without the type of what holds them.

use std::sync::Arc;

pub trait Fold<R, A>: Send {
    fn add(&mut self, reply: R);
    fn finish(self: Box<Self>) -> A;
}

pub type Begin<R, A> = Arc<dyn Fn() -> Box<dyn Fold<R, A>> + Send + Sync>;

struct Folding<S, Add, Finish> {
    so_far: S,
    steps: Arc<(Add, Finish)>,
}

pub fn begin<S: Default + Send + 'static, R, A>(
    add: impl Fn(&mut S, R) + Send + Sync + 'static,
    finish: impl Fn(S) -> A + Send + Sync + 'static,
) -> Begin<R, A> {
    let steps = Arc::new((add, finish));
    Arc::new(move || Box::new(Folding { so_far: S::default(), steps: steps.clone() }))
}

impl<S: Send, R, A, Add, Finish> Fold<R, A> for Folding<S, Add, Finish>
where
    Add: Fn(&mut S, R) + Send + Sync,
    Finish: Fn(S) -> A + Send + Sync,
{
    fn add(&mut self, reply: R) {
        self.steps.0(&mut self.so_far, reply);
    }

    fn finish(self: Box<Self>) -> A {
        self.steps.1(self.so_far)
    }
}
