//! Each file under `mistakes/` makes one mistake, and has the compiler's answer beside it.
//!
//! To record new answers, run the test with `TRYBUILD=overwrite`, and read the difference.

#[test]
fn each_mistake_gets_its_recorded_answer() {
    trybuild::TestCases::new().compile_fail("tests/compile/mistakes/*.rs");
}
