//! Two sessions against each other, over connections that break and with peers that restart.

use std::collections::VecDeque;
use std::sync::Arc;

use fastrand::Rng;
use storm_core::TaskId;
use storm_core::engine::Layout;
use storm_macros::{bolt, topology};

use super::effect::Effect;
use super::message::{Credit, Message};
use super::send_queue::Packet;
use super::session::{Reports, Session};
use crate::Reliable;
use crate::runtime::marker::{Marker, MarkerSender};
use crate::runtime::peer::{Incarnation, LinkError};
use crate::runtime::queue::volume::Volume;

#[derive(Clone)]
struct Sink;

#[bolt]
impl Sink {
    fn execute(&mut self, _: u64) {}
}

/// A spout in worker 0, and a bolt in worker 1.
fn layout() -> Arc<Layout> {
    let topology = topology! {
        spout numbers = Reliable::iter(0..1_u64);
        bolt sink = Sink;
        numbers => sink by shuffle;
    };
    let config = storm_core::Config::default().workers(2);
    topology.lay_out("test", config, std::time::Instant::now(), 0).unwrap().0
}

fn life(number: u64) -> Incarnation {
    Incarnation { born: number, id: number }
}

/// A message of the kind that keeps its place among the batches.
fn data(to: TaskId, number: u64) -> Message {
    let from = MarkerSender { component: 0, worker: 0 };
    Message::Marker { to, marker: Marker::Flush(number), from }
}

/// A message of a kind that may pass them.
fn urgent(task: TaskId, number: u64) -> Message {
    Message::AskSample { task, restart: Some(number as usize) }
}

/// Worker 0 sends to worker 1.
struct Pair {
    layout: Arc<Layout>,
    sessions: [Session; 2],
    lives: [Incarnation; 2],
    /// What is on the connection, each message with its number.
    wire: VecDeque<(u64, Arc<Vec<u8>>)>,
    next_number: u64,
    /// What a broken connection has yet to deliver.
    stale: VecDeque<(u64, Arc<Vec<u8>>)>,
    /// Data and urgent messages, since the last restart of either worker.
    sent: [u64; 2],
    applied: [Vec<u64>; 2],
    write_offs: usize,
}

impl Pair {
    fn new() -> Self {
        let (sessions, wire, next_number, stale, sent, applied, write_offs) = Default::default();
        let (layout, lives) = (layout(), [life(1), life(1)]);
        let mut pair =
            Self { layout, sessions, lives, wire, next_number, stale, sent, applied, write_offs };
        pair.reconnect();
        pair
    }

    fn bolt(&self) -> TaskId {
        self.layout.tasks(1)[0]
    }

    fn send(&mut self, is_urgent: bool) {
        let (kind, make) = (usize::from(is_urgent), if is_urgent { urgent } else { data });
        let packet = Packet::new(&make(self.bolt(), self.sent[kind]));
        self.sessions[0].send(packet);
        self.sent[kind] += 1;
    }

    fn transmit(&mut self) {
        for bytes in self.sessions[0].poll_transmit() {
            self.wire.push_back((self.next_number, bytes));
            self.next_number += 1;
        }
    }

    fn deliver(&mut self, is_stale: bool) {
        let wire = if is_stale { &mut self.stale } else { &mut self.wire };
        let Some((number, bytes)) = wire.pop_front() else { return };
        let message = Message::decode(&bytes, &self.layout, 0, 1).unwrap();
        match self.sessions[1].handle(number, message, 0).unwrap() {
            Some(Effect::QueueMarker { marker: Marker::Flush(it), .. }) => self.applied[0].push(it),
            Some(Effect::AnswerSample { restart: Some(it), .. }) => self.applied[1].push(it as u64),
            Some(_) => panic!("an effect of no message that was sent"),
            None => {}
        }
    }

    fn deliver_all(&mut self) {
        self.transmit();
        while !self.wire.is_empty() {
            self.deliver(false);
        }
    }

    /// Data is numbered anew in each attempt.
    fn begin_attempt(&mut self, worker: usize, attempt: u64) {
        self.sessions[worker].begin_attempt(attempt);
        if worker == 0 { self.sent[0] = 0 } else { self.applied[0].clear() }
    }

    fn confirm(&mut self) {
        let received = self.sessions[1].received();
        self.sessions[0].confirm(received).unwrap();
    }

    fn reconnect(&mut self) {
        self.sessions[0].disconnect(0);
        self.stale = std::mem::take(&mut self.wire);
        for (session, peer) in self.sessions.iter_mut().zip(self.lives.into_iter().rev()) {
            self.write_offs += usize::from(session.meet(peer, 0).unwrap().is_some());
        }
        self.next_number = self.sessions[1].received();
        self.sessions[0].resume(self.next_number, 0).unwrap();
    }

    fn restart(&mut self, worker: usize) {
        let former = self.lives[worker];
        (self.sessions[worker], self.lives[worker]) = (Session::new(0), life(former.born + 1));
        self.wire.clear();
        self.reconnect();
        (self.sent, self.applied) = Default::default();
        let survivor = &mut self.sessions[1 - worker];
        assert_eq!(survivor.check(former), Err(LinkError::Replaced));
        assert_eq!(survivor.meet(former, 0).err(), Some(LinkError::Replaced));
    }

    fn is_in_order(&self) -> bool {
        self.applied.iter().all(|numbers| numbers.iter().copied().eq(0..numbers.len() as u64))
    }
}

#[test]
fn between_two_incarnations_every_message_is_applied_once_and_in_order() {
    for seed in 0..200 {
        let (mut pair, mut dice, mut restarts) = (Pair::new(), Rng::with_seed(seed), 0);
        for _ in 0..300 {
            match dice.u8(..100) {
                0..30 => pair.send(dice.bool()),
                30..45 => pair.transmit(),
                45..80 => pair.deliver(dice.u8(..4) == 0),
                80..90 => pair.confirm(),
                90..99 => pair.reconnect(),
                _ => {
                    pair.restart(usize::from(dice.bool()));
                    restarts += 1;
                }
            }
            assert!(pair.is_in_order(), "seed {seed}: {:?}", pair.applied);
        }
        pair.deliver_all();
        assert!(pair.is_in_order(), "seed {seed}");
        assert_eq!(pair.applied.each_ref().map(|it| it.len() as u64), pair.sent, "seed {seed}");
        assert_eq!(pair.write_offs, restarts, "seed {seed}");
    }
}

#[test]
fn an_urgent_message_passes_the_data_that_has_not_been_written() {
    let mut pair = Pair::new();
    pair.send(false);
    pair.send(true);
    pair.transmit();
    pair.deliver(false);
    assert_eq!(pair.applied, [vec![], vec![0]]);
}

#[test]
fn what_the_peer_cannot_have_said_is_refused_and_changes_nothing() {
    let mut pair = Pair::new();
    let (bolt, [sender, receiver]) = (pair.bolt(), &mut pair.sessions);
    assert_eq!(sender.confirm(1), Err(LinkError::Malformed));
    let volume = Volume { tuples: 1, bytes: 0 };
    let unowed = Message::Credits(vec![(bolt, Credit { volume, limit: 1, cost: 0 })]);
    assert_eq!(sender.handle(0, unowed, 0).err(), Some(LinkError::Malformed));
    assert_eq!(receiver.handle(1, data(bolt, 0), 0).err(), Some(LinkError::Malformed));
    assert_eq!((sender.received(), receiver.received()), (0, 0));
    assert!(Message::decode(&data(bolt, 0).encode(), &pair.layout, 1, 0).is_none());
}

#[test]
fn stats_wait_while_the_link_is_busy_and_a_status_does_not() {
    let mut pair = Pair::new();
    let (both, stats) =
        (Reports { status: true, stats: true }, Reports { status: false, stats: true });
    let report = Packet::new(&urgent(pair.bolt(), 0));
    pair.sessions[0].send_reports(stats, vec![report], false);
    pair.transmit();
    pair.sessions[0].invalidate(both);
    assert!(pair.sessions[0].poll_reports() == Some(Reports { status: true, stats: false }));
    assert!(pair.sessions[0].poll_reports().is_none());
    pair.deliver(false);
    pair.confirm();
    assert!(pair.sessions[0].poll_reports() == Some(stats));
}

#[test]
fn data_reaches_only_the_attempt_that_it_was_sent_in() {
    for seed in 0..200 {
        let (mut pair, mut dice, mut attempts) = (Pair::new(), Rng::with_seed(seed), [0, 0]);
        for _ in 0..300 {
            match dice.u8(..100) {
                // Tasks begin only once every worker is in their attempt.
                0..30 => pair.send(dice.bool() || attempts[0] != attempts[1]),
                30..45 => pair.transmit(),
                45..80 => pair.deliver(dice.u8(..4) == 0),
                80..85 => pair.confirm(),
                85..92 => pair.reconnect(),
                _ => {
                    let worker = usize::from(dice.bool());
                    attempts[worker] = attempts[1 - worker].max(attempts[worker] + 1);
                    pair.begin_attempt(worker, attempts[worker]);
                }
            }
            assert!(pair.is_in_order(), "seed {seed}: {:?}", pair.applied);
        }
        let last = attempts[0].max(attempts[1]);
        (0..2).filter(|&it| attempts[it] < last).for_each(|it| pair.begin_attempt(it, last));
        pair.send(false);
        pair.deliver_all();
        assert!(pair.is_in_order(), "seed {seed}");
        assert_eq!(pair.applied.each_ref().map(|it| it.len() as u64), pair.sent, "seed {seed}");
    }
}

#[test]
fn credit_does_not_outlast_its_attempt() {
    let mut pair = Pair::new();
    let (bolt, [sender, receiver]) = (pair.bolt(), &mut pair.sessions);
    let credit = Credit { volume: Volume { tuples: 1, bytes: 0 }, limit: 1, cost: 0 };
    let credits = || Message::Credits(vec![(bolt, credit)]);
    sender.begin_attempt(1);
    assert!(sender.handle(0, credits(), 0).unwrap().is_none());
    assert!(sender.handle(1, Message::Attempt(1), 0).unwrap().is_none());
    assert_eq!(sender.handle(2, credits(), 0).err(), Some(LinkError::Malformed));

    receiver.credit(bolt, credit);
    receiver.begin_attempt(1);
    assert_eq!(receiver.poll_transmit(), [Arc::new(Message::Attempt(1).encode())]);
}
