//! Generated code neither sees nor disturbs the user's names.

use storm_core::prelude::*;
use storm_macros::{bolt, topology, tuple};

use crate::support::{Collect, Emit, run, through};

mod private {
    use storm_core::prelude::*;
    use storm_macros::{bolt, spout, tuple};

    #[tuple]
    struct Secret(u8);

    struct Receipt;

    #[derive(Clone)]
    pub struct Keeper(pub Option<u8>);

    #[spout]
    impl Keeper {
        fn next_tuple(&mut self, out: &mut SpoutOut<Secret, Receipt>) -> Next {
            self.0.take().into_iter().for_each(|value| out.emit_with_id(Secret(value), Receipt));
            Next::Done
        }

        fn ack(&mut self, _: Receipt) {}
    }

    #[derive(Clone)]
    pub struct Confidant;

    #[bolt]
    impl Confidant {
        fn execute(&mut self, input: Secret, out: &mut Out<Secret>) {
            out.emit(input);
        }
    }

    pub fn topology() -> Topology {
        storm_macros::topology! {
            spout keeper = Keeper(Some(1));
            bolt confidant = Confidant;

            keeper => confidant by fields(0);
            confidant => _;
        }
    }
}

#[test]
fn a_public_component_may_have_a_private_tuple_and_id() {
    assert_eq!(run(private::topology()).acked, 1);
}

#[test]
fn component_names_do_not_shadow_locals() {
    let (source, sink, builder, node_0) = (Emit::new([1]), Collect::<u8>::new(), 2, 2);
    run(topology! {
        spout sink = source;
        bolt source(executors = builder, tasks = node_0) = sink.clone();
        sink => source by all;
    });
    assert_eq!(sink.take(), [1, 1]);
}

#[derive(Clone)]
struct Pass;

#[bolt]
impl Pass {
    fn execute(&mut self, input: u8, r#loop: &mut Out<u8>) {
        r#loop.emit(input);
    }
}

#[test]
fn components_may_be_named_after_keywords() {
    let topology = topology! {
        spout spout = Emit::new([1]);
        bolt bolt = Pass;
        bolt feedback = Pass;
        bolt by = Pass;
        bolt r#match = Pass;

        spout => bolt by shuffle;
        bolt => feedback by shuffle;
        feedback.r#loop => by by shuffle;
        by => r#match by shuffle;
        r#match => _
    };
    assert_eq!(topology.graph().component("match").unwrap().streams[0].name, "loop");
    assert_eq!(run(topology).acked, 1);
}

#[expect(dead_code, reason = "the shadows are there to be ignored")]
mod shadowed {
    use storm_macros::{bolt, topology, tuple};

    type Result<T> = std::result::Result<T, String>;
    struct Option;
    struct Some;
    struct Default;
    struct Send;
    struct Fault;
    struct Bolt;
    mod core {}
    mod serde {}

    #[tuple(key)]
    pub struct Tuple {
        pub position: u8,
        pub f: u8,
    }

    #[derive(Clone)]
    pub struct Input;

    #[bolt]
    impl Input {
        fn execute(&mut self, out: Tuple, input: &mut storm_core::Out<u8>) -> Result<()> {
            input.emit(out.position + out.f);
            Ok(())
        }
    }

    pub fn topology() -> storm_core::Topology {
        topology! {
            spout source = crate::support::Emit::new([Tuple { position: 1, f: 2 }]);
            bolt input = Input;

            source => input by fields(position, f);
            input => _;
        }
    }
}

#[test]
fn the_user_may_shadow_the_names_of_both_preludes() {
    assert_eq!(run(shadowed::topology()).acked, 1);
}

#[test]
fn declarative_macros_may_generate_components() {
    macro_rules! mapping {
        ($name:ident, $tuple:ident { $field:ident: $type:ty }, $output:ty, $map:expr) => {
            #[tuple]
            struct $tuple {
                $field: $type,
            }

            #[derive(Clone)]
            struct $name;

            #[bolt]
            impl $name {
                fn execute(&mut self, input: Tracked<$tuple>, out: $output) {
                    out.emit($map(input.$field));
                    input.ack();
                }
            }
        };
    }
    mapping!(Widen, Small { value: u8 }, &mut Out<u64>, u64::from);

    assert_eq!(through!([Small { value: 3 }], Widen, tasks = 2), [3]);
}

#[test]
fn declarative_macros_may_generate_edges() {
    macro_rules! keyed {
        ($sink:ident, $field:tt, $($name:ident = $tuple:expr),*) => {
            topology! {
                bolt $sink = $sink.clone();
                $(spout $name = Emit::new([$tuple]); $name => $sink by fields($field);)*
            }
        };
    }

    #[tuple]
    struct Number {
        value: u8,
    }

    let seen = Collect::new();
    run(keyed!(seen, value, one = Number { value: 1 }, two = Number { value: 2 }));
    assert_eq!(seen.take().len(), 2);
}
