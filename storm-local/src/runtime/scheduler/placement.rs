//! Decides which core runs a member.
//!
//! A member belongs on its home core. Light work stays with the core that caused it, so under light
//! load a tuple's whole path needs no wake. Under heavy load, idle cores steal from loaded ones.

use std::cell::Cell;
use std::ptr;
use std::time::Duration;

use super::core::Core;
use super::member::Member;
use crate::runtime::sync::thread_local;

/// Less work than this is done sooner here than another thread would wake for it. Keeping it
/// here takes a third off the median latency under light load.
const WORTH_A_WAKE: Duration = Duration::from_micros(50);
/// A core that has gone this long without parking lets its work spread to the others.
const LOADED: Duration = Duration::from_micros(300);

thread_local! {
    /// The address tells apart the cores of two schedulers, whose members may wake each other.
    static CURRENT: Cell<Option<(usize, *const Core)>> = const { Cell::new(None) };
}

/// Marks the caller as this core's thread.
pub fn enter(core: &Core) {
    CURRENT.with(|current| current.set(Some((core.number, core))));
}

fn current(cores: &[Core]) -> Option<&Core> {
    let (number, address) = CURRENT.with(Cell::get)?;
    cores.get(number).filter(|&core| ptr::eq(core, address))
}

/// Queues a member that has work.
pub fn schedule(cores: &[Core], member: Box<Member>) {
    let home = &cores[member.home];
    let is_home_parked = home.parker.is_parked();
    if is_home_parked && let Some(here) = current(cores).filter(|here| stays_here(here, &member)) {
        return here.push(member);
    }
    home.push(member);
    if !is_home_parked {
        wake_thief(cores, home);
    }
}

/// Queues a member that has had a time slice on this core, and still has work.
pub fn reschedule(cores: &[Core], here: &Core, member: Box<Member>) {
    if is_alone_at_home(here, &member) { here.push(member) } else { schedule(cores, member) }
}

/// Takes a member that waits behind a step on a loaded core.
pub fn steal(cores: &[Core]) -> Option<Box<Member>> {
    cores.iter().filter(|core| core.is_loaded() && core.progress().is_in_step()).find_map(Core::pop)
}

pub fn is_loaded(since_parked: Duration) -> bool {
    since_parked > LOADED
}

/// Whether the caller's core should run this member, rather than wake the member's home for it.
fn stays_here(here: &Core, member: &Member) -> bool {
    member.last_slice < WORTH_A_WAKE && !here.is_loaded()
}

/// Such a member runs next, so there is nothing for another core to steal.
fn is_alone_at_home(here: &Core, member: &Member) -> bool {
    member.home == here.number && !here.has_ready_members()
}

/// Wakes one parked core, if this one has more than it can do.
fn wake_thief(cores: &[Core], victim: &Core) {
    if victim.is_loaded() {
        cores.iter().any(|core| core.parker.unpark());
    }
}
