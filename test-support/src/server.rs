//! The server that a script in `servers/` runs beside a test binary, for all of its tests.

use std::path::Path;
use std::process::Command;

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};

static SERVER: RwLock<()> = RwLock::new(());

/// Keeps the server up.
pub type Shared = RwLockReadGuard<'static, ()>;
/// The right to stop the server.
pub type Exclusive = RwLockWriteGuard<'static, ()>;

/// Waits until no test may stop the server.
pub fn shared() -> Shared {
    SERVER.read()
}

/// Waits until no other test uses the server.
pub fn exclusive() -> Exclusive {
    SERVER.write()
}

/// The script of this name.
pub fn script(server: &str) -> Command {
    Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../servers").join(server))
}

/// Gives a server's script an order, such as `--stop`.
#[track_caller]
pub fn control(server: &str, order: &str) {
    assert!(script(server).arg(order).status().unwrap().success());
}

/// A variable that a server's script sets.
pub fn setting(name: &str) -> String {
    std::env::var(name)
        .unwrap_or_else(|_| panic!("{name} is not set; run this under its script in servers/"))
}
