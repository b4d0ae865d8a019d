//! Unmodified pystorm and streamparse spouts run in a Rust topology.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use storm_core::prelude::*;
use storm_local::{Report, RunError};
use storm_macros::{bolt, topology};
use storm_multilang::Shell;

use crate::support::*;

/// Fails each multiple of ten once.
#[derive(Clone, Default)]
struct Flaky(HashSet<u64>);

#[bolt]
impl Flaky {
    fn execute(&mut self, number: u64, out: &mut Out<u64>) -> Result<(), &'static str> {
        if number.is_multiple_of(10) && self.0.insert(number) {
            return Err("not yet");
        }
        out.emit(number);
        Ok(())
    }
}

fn numbers(shell: Shell) -> (Log<u64>, Report) {
    let (scratch, output) = (tempfile::tempdir().unwrap(), Log::new());
    let report = run(topology! {
        spout numbers = shell.conf("scratch", scratch.path().to_str()).spout::<u64>();
        bolt flaky = Flaky::default();
        bolt output = output.clone();
        numbers => flaky by shuffle;
        flaky => output by global;
    });
    (output, report.unwrap())
}

fn start_alone<T: Tuple>(shell: Shell, config: Config) -> Result<Report, RunError> {
    let topology = topology! {
        spout shell = shell.spout::<T>();
        shell => _;
    };
    submit(config, topology).wait()
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn a_child_hears_of_acks_and_fails_and_ends_the_input_by_exiting() {
    let (output, report) = numbers(pystorm("Numbers"));
    assert_eq!((output.distinct(), output.all().len()), (Vec::from_iter(0..100), 100));
    assert_eq!((report.acked, report.failed, restarts(&report, "numbers")), (100, 10, 0));
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn a_child_that_crashes_or_hangs_is_replaced() {
    for (accident, cause) in [("exit", "exit status: 3"), ("hang", "hung for")] {
        let (output, report) = numbers(pystorm("Numbers").conf("accident", accident).timeout(HANG));
        assert_eq!(output.distinct(), Vec::from_iter(0..100));
        assert!(restarts(&report, "numbers") > 0);
        assert_mentions(format!("{:?}", report.metrics["numbers"].errors), &[cause]);
    }
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn a_child_that_cannot_work_ends_the_run_with_its_error() {
    let error = start_alone::<u64>(pystorm("BrokenSpout"), Config::default()).unwrap_err();
    assert_mentions(error, &["spout `shell`", "RuntimeError: no model file"]);
    let impatient = Config::default().give_up_after(Duration::from_millis(1));
    let error = start_alone::<u64>(pystorm("Hopeless"), impatient).unwrap_err();
    assert!(matches!(error, RunError::GaveUp { .. }), "{error}");
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn output_of_the_wrong_shape_ends_the_run() {
    let error = start_alone::<String>(pystorm("Numbers"), Config::default()).unwrap_err();
    assert_mentions(error, &["spout `shell`", "invalid type: integer `99`, expected a string"]);
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn a_child_is_steered_rests_when_idle_and_does_not_outlive_the_run() {
    let moods = Log::<String>::new();
    let topology = topology! {
        spout shell = pystorm("Moods").spout::<String>();
        bolt moods = moods.clone();
        shell => moods by global;
    };
    let running = submit(Config::default(), topology);
    eventually(|| !moods.all().is_empty());
    std::thread::sleep(Duration::from_millis(500));
    let report = running.kill(FOREVER).unwrap();

    let [activated, deactivated] = &moods.all()[..] else { panic!("{:?}", moods.all()) };
    let pid = activated.strip_prefix("activated as ").unwrap();
    assert!(!Path::new("/proc").join(pid).exists());
    let calls: u128 = deactivated.strip_prefix("deactivated after ").unwrap().parse().unwrap();
    assert!(calls < 50 + report.elapsed.as_millis() / 2, "{calls} in {:?}", report.elapsed);
}

#[test]
#[ignore = "needs streamparse: run .ci/multilang"]
fn streamparse_components_run_through_their_own_launcher() {
    let streamparse = |class| python().args(["-m", "streamparse.run", class]);
    let output = Log::<String>::new();
    let topology = topology! {
        spout words = streamparse("parsed.Words").spout::<String>();
        bolt shout = streamparse("parsed.Shout").bolt::<String>();
        bolt output = output.clone();
        words => shout by shuffle;
        shout => output by global;
    };
    let running = submit(Config::default(), topology);
    eventually(|| {
        output.all().len() == 3 || running.metrics().status == storm_local::metrics::Status::Ended
    });
    assert_eq!(running.kill(FOREVER).unwrap().acked, 3);
    assert_eq!(output.all(), ["END", "GRÖSSER", "RAIN"]);
}
