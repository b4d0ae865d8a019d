use std::sync::Arc;

use parking_lot::Mutex;
use storm_local::{LocalCluster, Running};

use crate::watched::Watched;

/// How many ended topologies keep their final figures.
const ENDED_KEPT: usize = 20;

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
    cluster: Option<LocalCluster>,
    /// Oldest first.
    seen: Mutex<Vec<Arc<Watched>>>,
}

impl Watchlist {
    pub fn new(topologies: Topologies) -> Self {
        let (cluster, seen) = match topologies.0 {
            Origin::Cluster(cluster) => (Some(cluster), Vec::new()),
            Origin::One(running) => (None, vec![Arc::new(Watched::new(running, 1))]),
        };
        let watchlist = Self { cluster, seen: Mutex::new(seen) };
        watchlist.all();
        watchlist
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<Arc<Watched>> {
        let mut seen = self.seen.lock();
        let present = self.cluster.iter().flat_map(|cluster| {
            cluster.names().into_iter().filter_map(|name| cluster.topology(&name))
        });
        for running in present {
            if seen.iter().any(|known| known.name() == running.name() && !known.has_ended()) {
                continue;
            }
            let watched = Watched::new(running, seen.last().map_or(1, |last| last.number + 1));
            // One that is ending at this moment may be a known one, still on the cluster's list.
            if !watched.has_ended() {
                seen.push(Arc::new(watched));
            }
        }
        let ended = seen.iter().filter(|known| known.has_ended()).count();
        let oldest = seen.extract_if(.., |known| known.has_ended());
        oldest.take(ended.saturating_sub(ENDED_KEPT)).for_each(drop);
        seen.clone()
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
