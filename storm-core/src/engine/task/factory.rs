//! Makes the tasks of a topology, with their types erased.

use std::sync::Arc;

use parking_lot::Mutex;

use super::interface::Task;
use super::letters::MakeLetters;
pub use super::parts::{Instance, MakeLoop, MakeStream, TaskParts};
use crate::engine::env::TaskEnv;
use crate::engine::exchange::group::{ChannelGroups, Outbound};
use crate::engine::exchange::router::{Router, Subscriber};
use crate::engine::hooks::Hooks;
use crate::engine::host::Host;
use crate::engine::lead::LeadLimit;
use crate::engine::record::TaskRecord;
use crate::topology::layout::Layout;
use crate::{Context, TaskId};

#[derive(Default)]
pub struct TaskFactory {
    pub(crate) components: Vec<Box<dyn Fn(TaskParts) -> Task + Send>>,
    pub(crate) edges: Vec<EdgeFactory>,
    /// Each stream that was added at run time, with its bolt, in order.
    pub(crate) streams: Vec<(usize, MakeStream)>,
    /// Each stream of dead letters, with its bolt, in the order that they were added.
    pub(crate) letters: Vec<(usize, MakeLetters)>,
}

pub(crate) struct EdgeFactory {
    /// A direct edge has none.
    pub router: Option<Box<dyn Fn() -> Box<dyn Router> + Send>>,
    pub input_loop: MakeLoop,
}

impl TaskFactory {
    /// What it holds for each component, then for each edge, so that they can be dropped one by one.
    pub fn into_parts(self) -> impl Iterator<Item = Box<dyn Send>> {
        let components = self.components.into_iter().map(|it| Box::new(it) as Box<dyn Send>);
        components.chain(self.edges.into_iter().map(|it| Box::new(it) as Box<dyn Send>))
    }

    /// The tasks of one attempt must all be given the same `groups`.
    pub fn task(
        &self,
        layout: &Arc<Layout>,
        id: TaskId,
        host: Host,
        record: Arc<TaskRecord>,
        groups: &ChannelGroups,
    ) -> Task {
        let component = layout.placement(id).component;
        let mut subscribers: Vec<_> = layout.spec(id).streams.iter().map(|_| Vec::new()).collect();
        let mut input_loops = Vec::new();
        for (edge, (spec, factory)) in layout.graph.edges.iter().zip(&self.edges).enumerate() {
            if spec.from == component {
                let router = factory.router.as_ref().map(|make| make());
                subscribers[spec.stream].push(Subscriber { edge, router });
            }
            if spec.to == component {
                input_loops.push((factory.input_loop)());
            }
        }
        let env = Arc::new(TaskEnv {
            id,
            component,
            layout: layout.clone(),
            host,
            record,
            hooks: Hooks::default(),
            letters: Mutex::default(),
            watermark: i64::MIN.into(),
            lead_limit: LeadLimit::new(&layout.spec(id).options),
            is_clock_timer: false.into(),
            is_careful: false.into(),
            refuses_requests: false.into(),
        });
        let outbound = Outbound::new(env.clone(), groups.clone());
        let letters = self.letters.iter().filter(|(bolt, _)| *bolt == component);
        let letters = letters.map(|(_, make)| make()).collect();
        let streams = self.streams.iter().filter(|(bolt, _)| *bolt == component);
        let (ctx, streams) = (Context(env), streams.map(|(_, make)| make()).collect());
        let parts = TaskParts { ctx, outbound, subscribers, input_loops, streams, letters };
        self.components[component](parts)
    }
}
