//! The interface for transports.

use storm_local::SubmitError;
use storm_local::worker::{Incarnation, LinkError, Membership, PeerId, Plan};

use crate::support::*;

fn plan(worker: usize) -> Plan<'static> {
    let topology = topology! {
        spout numbers = Numbers::new(0..10);
        bolt sink = Sink;
        numbers => sink by shuffle;
    };
    let membership = Membership { worker, is_restart: false };
    Plan { name: "test", config: Config::default().workers(2), topology, membership }
}

fn peer(worker: usize, born: u64) -> PeerId {
    PeerId { worker, incarnation: Incarnation { born, id: 7 } }
}

#[tokio::test(start_paused = true)]
async fn the_newer_incarnation_wins_whether_or_not_it_is_connected() {
    let (worker, _running) = plan(0).simulate(1).unwrap();
    let (older, newer) = (peer(1, 100), peer(1, 200));
    worker.meet(newer).unwrap();
    assert_eq!(worker.meet(older), Err(LinkError::Replaced));
    worker.resume(newer, 0).unwrap();
    assert_eq!(worker.meet(older), Err(LinkError::Replaced));
    worker.disconnect(1);
    assert_eq!(worker.meet(older), Err(LinkError::Replaced));
    assert_eq!(worker.meet(newer), Ok(0));

    assert_eq!(worker.meet(peer(1, 300)), Ok(0));
    assert_eq!(worker.resume(newer, 0), Err(LinkError::Replaced));
}

#[tokio::test(start_paused = true)]
async fn a_worker_that_the_topology_does_not_have_is_refused() {
    assert!(matches!(
        plan(2).simulate(1),
        Err(SubmitError::NoSuchWorker { worker: 2, workers: 2 })
    ));
    let (worker, _running) = plan(0).simulate(1).unwrap();
    for stranger in [peer(0, 1), peer(2, 1)] {
        assert_eq!(worker.meet(stranger), Err(LinkError::Malformed));
        assert_eq!(worker.receive(stranger, 0, &[0]), Err(LinkError::Malformed));
    }
}
