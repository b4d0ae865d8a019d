//! Programs that a test starts, and ports for them.

use std::net::TcpListener;
use std::ops::{Deref, DerefMut};
use std::process::{Child, Command, Stdio};

const ORDERS: &str = "STORM_TEST_ORDERS";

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

    /// Runs the calling test again in a process of its own, where [`child_orders`] gives `orders`.
    pub fn this_test(orders: &str) -> Self {
        let thread = std::thread::current();
        let test = thread.name().expect("a test's thread has its name");
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([test, "--exact", "--include-ignored", "--nocapture"]);
        Self::spawn(command.env(ORDERS, orders).stdout(Stdio::null()))
    }

    /// Sends it a signal, such as `STOP`.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }
}

/// What [`ChildGuard::this_test`] was given, if that started this process.
pub fn child_orders() -> Option<String> {
    std::env::var(ORDERS).ok()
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
