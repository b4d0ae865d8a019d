//! Generic components, whose types the edges decide.

use std::marker::PhantomData;

use storm_core::prelude::*;
use storm_macros::{bolt, topology, tuple};

use crate::support::{Collect, Emit, run, through};

#[tuple]
struct Word {
    word: String,
}

#[derive(Clone)]
struct Pass<T>(PhantomData<T>);

#[bolt]
impl<T: Tuple> Pass<T> {
    fn execute(&mut self, input: T, out: &mut Out<T>) {
        out.emit(input);
    }
}

#[test]
fn types_are_inferred_in_any_order_of_edges() {
    let report = run(topology! {
        second => sink by fields(word);
        first.out => second by partial_key(word);
        words => first by fields(word);

        bolt sink = Collect::new();
        bolt second = |_| Pass(PhantomData);
        bolt first = Pass(PhantomData);
        spout words = Emit::new([Word { word: "storm".into() }]);
    });
    assert_eq!(report.acked, 1);
}

#[test]
fn a_generic_execute_takes_every_type() {
    #[derive(Clone)]
    struct Show;

    #[bolt]
    impl Show {
        fn execute<T: Tuple>(&mut self, input: T, out: &mut Out<String>) {
            out.emit(format!("{input:?}"));
        }
    }

    let seen = Collect::new();
    run(topology! {
        spout letters = Emit::new(['a']);
        spout flags = Emit::new([true]);
        bolt show = Show;
        bolt sink = seen.clone();

        letters => show by shuffle;
        flags => show by shuffle;
        show => sink by shuffle;
    });
    assert_eq!(seen.sorted(), ["'a'", "true"]);
}

#[test]
fn a_bolt_may_be_generic_over_a_function_and_a_constant() {
    #[derive(Clone)]
    struct Apply<F, const TIMES: usize>(F);

    #[bolt]
    impl<F: Fn(u8) -> U, U: Tuple, const TIMES: usize> Apply<F, TIMES> {
        async fn execute(&self, input: u8, out: &mut Out<U>) {
            (0..TIMES).for_each(|_| out.emit(self.0(input)));
        }
    }

    assert_eq!(through!([97], Apply::<_, 2>(char::from)), ['a', 'a']);
}

#[test]
fn a_topology_may_be_generic_over_its_bolt() {
    fn ending_in<B>(sink: B) -> Topology
    where
        B: storm_core::Execute<u8, Mode = storm_core::Blocking> + Clone,
    {
        topology! {
            spout numbers = Emit::new([1_u8]);
            bolt sink = sink;
            numbers => sink by shuffle;
        }
    }

    assert_eq!(run(ending_in(Collect::new())).acked, 1);
}
