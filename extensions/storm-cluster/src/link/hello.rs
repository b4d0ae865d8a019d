//! The first frame in each direction. These are JSON, since they are read by other builds too.

use std::fs::File;
use std::io::{self, BufRead, BufReader};

use ring::digest::{Context, SHA256, digest};
use serde::{Deserialize, Serialize};
use storm_local::worker::{Incarnation, PeerId, Plan};

use crate::secret::hex;

/// A digest of the program. Tuples are written with no schema, so only one build can read them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Build(String);

/// Who a worker is.
#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    topology: String,
    build: Build,
    /// A digest of all that decides where a tuple goes.
    shape: String,
    pub workers: usize,
    pub origin: PeerId,
}

#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub from: Identity,
    pub to: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Welcome {
    pub incarnation: Incarnation,
    /// How many of the caller's messages it has already.
    pub received: u64,
}

/// Why two workers will not talk. Each text is true from either end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    #[error("their credentials differ; give every worker the same secret")]
    Credentials,
    #[error("one runs topology {0:?} and the other {1:?}; check the peer list")]
    Topology(String, String),
    #[error("they are different builds of the program; start every worker from one binary")]
    Build,
    #[error(
        "their topologies differ in components, parallelism, workers, acking or checkpoints; start \
         every worker with the same arguments and peer list"
    )]
    Shape,
    #[error("worker {found} answers at the address of worker {wanted}; check the peer list")]
    Address { wanted: usize, found: usize },
    #[error("a newer process has taken the caller's place")]
    Replaced,
}

impl Build {
    pub fn current() -> io::Result<Self> {
        let mut program = BufReader::with_capacity(1 << 20, File::open(running_program()?)?);
        let mut digest = Context::new(&SHA256);
        while let chunk @ [_, ..] = program.fill_buf()? {
            let length = chunk.len();
            digest.update(chunk);
            program.consume(length);
        }
        Ok(Self(hex(digest.finish().as_ref())))
    }
}

/// On Linux this is right even once a deployment has replaced the file.
pub fn running_program() -> io::Result<std::path::PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

impl Identity {
    pub fn of(plan: &Plan<'_>, build: Build, incarnation: Incarnation) -> Self {
        let (graph, settings) = (plan.topology.graph(), plan.config.settings());
        let components = graph.components.iter().map(|spec| {
            let types: Vec<_> = spec.streams.iter().map(|stream| stream.tuple_type).collect();
            (&spec.name, spec.options.executor_count(), spec.options.task_count(), types)
        });
        let edges = graph.edges.iter().map(|it| {
            (it.from, it.stream, it.to, it.feedback, it.grouping.name, &it.grouping.fields)
        });
        let modes = (settings.acking, plan.config.checkpoint_policy().is_some());
        let shape = format!("{:?}", (Vec::from_iter(components), Vec::from_iter(edges), modes));
        Self {
            topology: plan.name.to_owned(),
            build,
            shape: hex(digest(&SHA256, shape.as_bytes()).as_ref()),
            workers: settings.workers,
            origin: PeerId { worker: plan.membership.worker, incarnation },
        }
    }

    pub fn topology(&self) -> &str {
        &self.topology
    }

    pub fn admits(&self, Hello { from, to }: &Hello) -> Result<(), Refusal> {
        if from.topology != self.topology {
            Err(Refusal::Topology(from.topology.clone(), self.topology.clone()))
        } else if from.build != self.build {
            Err(Refusal::Build)
        } else if (&from.shape, from.workers) != (&self.shape, self.workers) {
            Err(Refusal::Shape)
        } else if *to != self.origin.worker {
            Err(Refusal::Address { wanted: *to, found: self.origin.worker })
        } else {
            Ok(())
        }
    }
}
