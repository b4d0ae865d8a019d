//! Processes that claim and commit on one store, each frozen or interrupted between any two calls.
//! No public interface can stop a run at those points.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Duration;

use fastrand::Rng;
use futures_util::FutureExt;
use storm_core::checkpoint::Policy;
use storm_core::engine::{Snapshot, StateKind, StateSpec};
use storm_core::topology::TopologyBuilder;

use super::{Repository, TaskSnapshots};
use crate::RunError;
use crate::testkit::MemoryStore;

const TASKS: usize = 2;

/// Each task's parts.
type Logs = Vec<Vec<Vec<u8>>>;

#[derive(Default)]
struct History {
    /// Each checkpoint that was attempted, by an id that is in its last parts, and the id of the one before.
    attempts: BTreeMap<u64, (u64, Logs)>,
    /// The ids of those whose `commit` returned `Ok`.
    committed: Vec<u64>,
    generations: Vec<u64>,
}

fn id_of(logs: &Logs) -> u64 {
    logs[0].last().map_or(0, |part| u64::from_le_bytes(*part.first_chunk().unwrap()))
}

fn repository(store: &MemoryStore) -> Repository {
    let mut policy = Policy::default();
    policy.discarded.push("bolt".into());
    let topology = TopologyBuilder::new().build();
    Repository::new(Arc::new(store.clone()), &policy, topology.graph(), 0, true)
}

async fn start(
    repository: &Repository,
    history: &RefCell<History>,
) -> Result<(u64, Logs), RunError> {
    let checkpoint = repository.claim(true).await?;
    assert!(!history.borrow().generations.contains(&checkpoint.generation));
    history.borrow_mut().generations.push(checkpoint.generation);
    let loaded = repository.load(&checkpoint, &[("bolt".into(), 0, 1)]).await?;
    let Some(saved) = loaded.get("bolt") else {
        return Ok((checkpoint.generation, vec![Vec::new(); TASKS]));
    };
    let copy = |log: &Vec<bytes::Bytes>| log.iter().map(|part| part.to_vec()).collect();
    let logs: Logs = saved[0].logs.iter().map(copy).collect();
    assert!(logs == history.borrow().attempts[&id_of(&logs)].1);
    Ok((checkpoint.generation, logs))
}

async fn run(
    repository: Repository,
    history: &RefCell<History>,
    mut dice: Rng,
) -> Result<(), RunError> {
    let spec =
        Arc::new(StateSpec { name: "state".into(), kind: StateKind::Value, schemas: vec![] });
    let (generation, mut logs) = start(&repository, history).await?;
    for barrier in 0.. {
        let (parent, id, mut uploads) = (id_of(&logs), dice.u64(1..), Vec::new());
        for (index, log) in logs.iter_mut().enumerate() {
            let keeps = dice.choice([0, 1, 3, usize::MAX, usize::MAX]).unwrap();
            let part =
                id.to_le_bytes().repeat(dice.choice(&[1, 300, 0][..2 + index]).copied().unwrap());
            log.drain(..log.len().saturating_sub(keeps));
            log.extend(Some(part.clone()).filter(|part| !part.is_empty()));
            let part = part.chunks(1_000).map(bytes::Bytes::copy_from_slice).collect();
            let states = vec![Snapshot { spec: spec.clone(), keeps, part }];
            let task = TaskSnapshots { component: "bolt".into(), index, count: TASKS, states };
            uploads.push(repository.upload(generation, barrier, index, vec![task]).await?);
        }
        history.borrow_mut().attempts.insert(id, (parent, logs.clone()));
        repository.commit(uploads, false).await?;
        history.borrow_mut().committed.push(id);
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn every_commit_that_succeeds_is_an_ancestor_of_the_last_checkpoint() {
    let (mut commits, mut fenced) = (0, 0);
    for seed in 0..150 {
        let (store, history) = (MemoryStore::new(), RefCell::new(History::default()));
        let mut dice = Rng::with_seed(seed);
        store.fail_at_random(seed, [0.0, 0.1][seed as usize % 2]);
        let launch = |repository: Repository, dice: Rng| {
            (repository.clone(), run(repository, &history, dice).boxed_local())
        };
        let mut processes = [(); 3].map(|()| launch(repository(&store), dice.fork()));
        for _ in 0..40 {
            let process = &mut processes[dice.usize(..3)];
            match dice.u8(..10) {
                0 => *process = launch(repository(&store), dice.fork()),
                1 => *process = launch(process.0.clone(), dice.fork()),
                _ => {}
            }
            let longest = dice.choice([3, 15, 80]).unwrap();
            for _ in 0..dice.usize(..longest) {
                let polled = process.1.poll_unpin(&mut Context::from_waker(Waker::noop()));
                if let std::task::Poll::Ready(ended) = polled {
                    let is_fenced =
                        matches!(ended, Err(RunError::Fenced { .. } | RunError::Superseded { .. }));
                    assert!(is_fenced, "seed {seed}: {ended:?}");
                    fenced += 1;
                    *process = launch(repository(&store), dice.fork());
                    break;
                }
                tokio::time::advance(Duration::from_millis(20)).await;
            }
        }
        drop(processes);

        store.heal();
        let (_, logs) = start(&repository(&store), &history).await.unwrap();
        let History { attempts, committed, .. } = &*history.borrow();
        let ancestors = std::iter::successors(Some(id_of(&logs)), |id| Some(attempts.get(id)?.0));
        let ancestors: Vec<_> = ancestors.collect();
        assert!(committed.iter().all(|id| ancestors.contains(id)), "seed {seed}");
        let parts = logs.iter().flatten().count();
        assert!(store.files().len() <= parts + 2, "seed {seed}: {:?}", store.files().keys());
        commits += committed.len();
    }
    assert!(commits > 1_000 && fenced > 500, "{commits} commits, {fenced} fenced");
}
