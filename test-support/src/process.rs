//! Programs that a test starts, and ports for them.

use std::net::TcpListener;
use std::ops::{Deref, DerefMut};
use std::process::{Child, Command};

/// A child process, which is killed when this is dropped.
pub struct ChildGuard(Child);

impl ChildGuard {
    /// Starts the command.
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Self {
        match command.spawn() {
            Ok(child) => Self(child),
            Err(why) => panic!(
                "cannot start {}: {why}; the scripts in .ci install what the tests need",
                command.get_program().display()
            ),
        }
    }
}

impl Deref for ChildGuard {
    type Target = Child;

    fn deref(&self) -> &Child {
        &self.0
    }
}

impl DerefMut for ChildGuard {
    fn deref_mut(&mut self) -> &mut Child {
        &mut self.0
    }
}

impl Drop for ChildGuard {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

/// Distinct loopback addresses, as `host:port`, on which nothing listens.
pub fn free_addresses<const N: usize>() -> [String; N] {
    let listeners = [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.each_ref().map(|listener| listener.local_addr().unwrap().to_string())
}
