use std::collections::BTreeSet;
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use storm_local::{LocalCluster, Running};

use crate::watched::Watched;

/// How many runs are kept that a later one of the same name has followed.
const EARLIER_KEPT: usize = 20;
/// How many ended runs are kept that are the latest of their names.
const LATEST_KEPT: usize = 1_000;

/// What a UI shows. It is made from a `&LocalCluster` or a `&Running`.
#[derive(Clone, Debug)]
pub struct Topologies(Origin);

#[derive(Clone, Debug)]
enum Origin {
    Cluster(LocalCluster),
    One(Running),
}

impl From<&LocalCluster> for Topologies {
    fn from(cluster: &LocalCluster) -> Self {
        Self(Origin::Cluster(cluster.clone()))
    }
}

impl From<&Running> for Topologies {
    fn from(running: &Running) -> Self {
        Self(Origin::One(running.clone()))
    }
}

/// The topologies that have been seen. A cluster forgets one when it ends, and this does not.
pub(crate) struct Watchlist {
    /// It lives for as long as it is served.
    _cluster: Option<LocalCluster>,
    seen: Mutex<Seen>,
}

struct Seen {
    submissions: mpsc::Receiver<Running>,
    /// Oldest first.
    runs: Vec<Arc<Watched>>,
    count: usize,
}

impl Watchlist {
    pub fn new(topologies: Topologies) -> Self {
        let (submissions, cluster) = match topologies.0 {
            Origin::Cluster(cluster) => (cluster.submissions(), Some(cluster)),
            Origin::One(running) => {
                let (sender, receiver) = mpsc::channel();
                sender.send(running).expect("the receiver is here");
                (receiver, None)
            }
        };
        Self {
            _cluster: cluster,
            seen: Mutex::new(Seen { submissions, runs: Vec::new(), count: 0 }),
        }
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<Arc<Watched>> {
        let Seen { submissions, runs, count } = &mut *self.seen.lock();
        for running in submissions.try_iter() {
            *count += 1;
            runs.push(Arc::new(Watched::new(running, *count)));
            forget_some(runs);
        }
        runs.clone()
    }

    /// The latest run of each name.
    pub fn latest(&self) -> Vec<Arc<Watched>> {
        let mut all = self.all();
        all.reverse();
        all.sort_by(|a, b| a.name().cmp(b.name()));
        all.dedup_by(|a, b| a.name() == b.name());
        all
    }
}

/// Of the names' latest runs, those that failed are the last to go.
fn forget_some(runs: &mut Vec<Arc<Watched>>) {
    let mut names = BTreeSet::new();
    let newest_first = runs.iter().enumerate().rev();
    let (mut latest, earlier): (Vec<_>, Vec<_>) =
        newest_first.partition(|(_, run)| names.insert(run.name()));
    latest.retain(|(_, run)| run.has_ended());
    latest.sort_by_key(|(_, run)| run.outcome().is_some_and(|it| it.failure.is_none()));
    let excess = earlier.iter().skip(EARLIER_KEPT).chain(latest.iter().skip(LATEST_KEPT));
    let (excess, mut positions): (BTreeSet<_>, _) = (excess.map(|&(at, _)| at).collect(), 0..);
    runs.retain(|_| positions.next().is_some_and(|at| !excess.contains(&at)));
}
