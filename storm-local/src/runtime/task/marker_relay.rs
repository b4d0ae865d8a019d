//! Sends a marker on from a component, once all its tasks in this process have passed it.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use storm_core::TaskId;
use storm_core::engine::Layout;

use super::tasks::{TaskEntry, Tasks};
use crate::runtime::marker::{Alignment, Marker, MarkerSender};
use crate::runtime::net::message::Message;
use crate::runtime::peer::Processes;

pub struct MarkerRelay {
    layout: Arc<Layout>,
    own_worker: usize,
    components: Vec<Component>,
}

struct Component {
    /// Which of its tasks here have passed each marker.
    passed: Mutex<Alignment<TaskId>>,
    /// The components at the ends of its forward edges.
    receivers: BTreeSet<usize>,
    /// How many [`MarkerSender`]s each of its tasks hears from.
    senders: usize,
}

impl MarkerRelay {
    pub fn new(layout: &Arc<Layout>, processes: &Processes) -> Self {
        let (graph, own_worker) = (&layout.graph, processes.own());
        let component = |position| {
            let tasks = layout.tasks(position).iter();
            let local_tasks = tasks.filter(|&&task| processes.of_task(task) == own_worker).count();
            let inputs = graph.inputs(position).filter(|edge| !edge.feedback);
            let outputs = graph.outputs(position).filter(|edge| !edge.feedback);
            let upstream: BTreeSet<_> = inputs.map(|edge| edge.from).collect();
            Component {
                passed: Mutex::new(Alignment::new(local_tasks)),
                receivers: outputs.map(|edge| edge.to).collect(),
                senders: upstream.iter().map(|&from| processes.of_component(from).len()).sum(),
            }
        };
        let components = (0..graph.components.len()).map(component).collect();
        Self { layout: layout.clone(), own_worker, components }
    }

    /// What a bolt task uses to tell when a marker has come from all its senders.
    pub fn alignment_for(&self, task: TaskId) -> Alignment<MarkerSender> {
        Alignment::new(self.components[self.layout.placement(task).component].senders)
    }

    /// Starts a marker on its way, at this process's spouts.
    pub fn inject(&self, marker: Marker, tasks: &Tasks) {
        tasks.spouts().for_each(|spout| spout.push_marker(marker, self.sender_of(spout.id)));
    }

    /// The task has acted on the marker, and has sent all that it had emitted by then.
    pub fn pass(&self, task: TaskId, marker: Marker, tasks: &Tasks) {
        let from = self.sender_of(task);
        let component = &self.components[from.component];
        let Some(marker) = component.passed.lock().arrive(marker, task) else { return };
        for &to in component.receivers.iter().flat_map(|&receiver| self.layout.tasks(receiver)) {
            match tasks.get(to) {
                TaskEntry::Local(task) => task.push_marker(marker, from),
                TaskEntry::Remote(task) => task.link.send(&Message::Marker { to, marker, from }),
            }
        }
    }

    fn sender_of(&self, task: TaskId) -> MarkerSender {
        MarkerSender { component: self.layout.placement(task).component, worker: self.own_worker }
    }
}
