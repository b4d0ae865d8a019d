//! What a connection does with bytes that no worker would send.

use std::sync::Arc;
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use storm_core::prelude::*;
use storm_local::Reliable;
use storm_local::worker::{
    Incarnation, LARGEST_MESSAGE, LinkError, Membership, PeerId, Plan, Worker,
};
use storm_macros::{bolt, topology};
use tokio::io::{AsyncWriteExt, duplex};

use super::Broken;
use super::frame::{self, Frames};

fn paused<T>(test: impl Future<Output = T>) -> T {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_time().start_paused(true).build().unwrap().block_on(test)
}

/// Reads `bytes`, which arrive `step` at a time.
fn decode(bytes: &[u8], step: usize) -> (Vec<Vec<u8>>, Broken) {
    paused(async {
        let ((mut near, far), bytes) = (duplex(step), bytes.to_vec());
        tokio::spawn(async move { near.write_all(&bytes).await });
        let (mut frames, mut decoded) = (Frames::new(far), Vec::new());
        loop {
            match frames.next().await {
                Ok(frame) => decoded.push(frame.to_vec()),
                Err(why) => return (decoded, why),
            }
        }
    })
}

fn encode(frames: &[Vec<u8>]) -> Vec<u8> {
    let mut bytes = Vec::new();
    paused(frame::write(&mut bytes, frames.iter().map(Vec::as_slice))).unwrap();
    bytes
}

#[derive(Clone)]
struct Watch;

#[bolt]
impl Watch {
    fn execute(&mut self, input: Tracked<String>) {
        if input.is_dead() || input.ends_with('7') { input.fail() } else { input.ack() }
    }
}

fn origin(worker: usize) -> PeerId {
    PeerId { worker, incarnation: Incarnation { born: 0, id: 0 } }
}

fn start(worker: usize) -> Worker {
    let topology = topology! {
        spout words = Reliable::iter((0..100).map(|number| number.to_string()));
        bolt watch(executors = 2) = Watch;
        words => watch by shuffle;
    };
    let membership = Membership { worker, is_restart: false };
    let plan = Plan { name: "test", config: Config::default().workers(2), topology, membership };
    let (handle, _) = plan.simulate(1).unwrap();
    handle.meet(origin(1 - worker)).unwrap();
    handle.resume(origin(1 - worker), 0).unwrap();
    handle
}

fn receive_next(worker: &Worker, from: usize, message: &[u8]) -> Result<(), LinkError> {
    worker.receive(origin(from), worker.meet(origin(from))?, message)
}

/// What two workers really tell each other, each message with its receiver.
fn conversation() -> Vec<(usize, Arc<Vec<u8>>)> {
    paused(async {
        let (workers, mut said) = ([start(0), start(1)], Vec::new());
        for to in [0, 1].repeat(40) {
            let messages = workers[1 - to].next_messages(origin(to));
            let messages = tokio::time::timeout(Duration::from_millis(10), messages).await;
            for message in messages.into_iter().flat_map(Result::unwrap) {
                receive_next(&workers[to], 1 - to, &message).unwrap();
                said.push((to, message));
            }
        }
        said
    })
}

#[test]
fn a_frame_over_the_limit_is_refused_from_its_header() {
    let (frames, why) = decode(&(LARGEST_MESSAGE as u32 + 1).to_be_bytes(), 4);
    assert!(frames.is_empty() && matches!(why, Broken::TooLarge), "{why}");
}

#[test]
fn a_damaged_message_is_applied_or_refused_and_the_next_still_works() {
    let said = conversation();
    let kinds: std::collections::BTreeSet<_> = said.iter().map(|(_, message)| message[0]).collect();
    assert!(kinds.len() >= 5, "only {kinds:?} were tried");
    let damage = (
        0..said.len(),
        vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
        any::<prop::sample::Index>(),
    );
    proptest!(seeded(), |(damages in vec(damage, 1..40))| paused(async {
        let workers = [start(0), start(1)];
        for (at, changes, length) in damages {
            let (to, mut message) = (said[at].0, said[at].1.to_vec());
            changes.iter().for_each(|(at, byte)| *at.get_mut(&mut message) = *byte);
            message.truncate(length.index(message.len() * 3));
            let before = workers[to].meet(origin(1 - to)).unwrap();
            let result = workers[to].receive(origin(1 - to), before, &message);
            assert!(matches!(result, Ok(()) | Err(LinkError::Malformed)));
            assert_eq!(workers[to].meet(origin(1 - to)), Ok(before + u64::from(result.is_ok())));
        }
        let (to, sound) = &said[0];
        assert_eq!(receive_next(&workers[*to], 1 - to, sound), Ok(()));
    }));
}

fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn frames_survive_any_splitting(frames in vec(vec(any::<u8>(), 0..300), 0..12), step in 1..200_usize) {
        let (decoded, why) = decode(&encode(&frames), step);
        prop_assert!(matches!(why, Broken::Closed));
        prop_assert_eq!(decoded, frames.into_iter().filter(|frame| !frame.is_empty()).collect::<Vec<_>>());
    }

    #[test]
    fn a_connection_that_breaks_off_gives_only_whole_frames(
        frames in vec(vec(any::<u8>(), 1..100), 1..8),
        cut in any::<prop::sample::Index>(),
    ) {
        let bytes = encode(&frames);
        let (decoded, _) = decode(&bytes[..cut.index(bytes.len())], 64);
        prop_assert!(decoded.len() < frames.len() && frames.starts_with(&decoded));
    }

    #[test]
    fn noise_gives_no_more_than_it_holds(noise in vec(prop_oneof![Just(0), any::<u8>()], 0..400), step in 1..64_usize) {
        let (decoded, why) = decode(&noise, step);
        prop_assert!(matches!(why, Broken::Closed | Broken::TooLarge));
        prop_assert!(encode(&decoded).len() <= noise.len());
    }
}
