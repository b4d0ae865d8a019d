//! Whatever error a method returns, its text reaches the spout.

use std::error::Error;
use std::{fmt, io};

use storm_core::prelude::*;
use storm_macros::{bolt, topology};

use crate::support::{Emit, run};

/// What the spout is told when `execute` has this return type and error.
macro_rules! failure {
    ($result:ty, $error:expr) => {{
        #[derive(Clone)]
        struct Refuse;

        #[bolt]
        impl Refuse {
            fn execute(&mut self, _: u8) -> $result {
                Err($error)
            }
        }

        let source = Emit::new([1]);
        let failures = source.failures.clone();
        run(topology! {
            spout source = source;
            bolt refuse = Refuse;
            source => refuse by shuffle;
        });
        failures.take().remove(0).fault().unwrap().clone()
    }};
}

#[derive(Debug)]
struct Unsaved(io::Error);

impl fmt::Display for Unsaved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("cannot save")
    }
}

impl Error for Unsaved {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.0)
    }
}

fn unsaved() -> Unsaved {
    Unsaved(io::Error::other("disk full"))
}

#[test]
fn anything_that_displays_is_an_error() {
    assert_eq!(failure!(Result<(), String>, "no".into()).to_string(), "no");
    assert_eq!(failure!(Result<(), &'static str>, "no").to_string(), "no");
    assert_eq!(failure!(Result<(), &str>, "no").to_string(), "no");
    assert_eq!(failure!(Result<(), u16>, 404).to_string(), "404");
}

#[test]
fn sources_are_kept() {
    let faults = [
        failure!(Result<(), Unsaved>, unsaved()),
        failure!(io::Result<()>, io::Error::other(unsaved())),
        failure!(Result<(), Box<dyn Error>>, unsaved().into()),
        failure!(Result<(), Box<dyn Error + Send + Sync>>, unsaved().into()),
        failure!(Result<(), Fault>, unsaved().into()),
    ];
    assert_eq!(faults.map(|fault| fault.to_string()), ["cannot save: disk full"; 5]);
}

#[test]
fn a_fault_keeps_its_severity_behind_an_alias() {
    type Outcome = Result<(), Fault>;
    assert!(failure!(Outcome, Fault::permanent("no")).is_permanent());
}
