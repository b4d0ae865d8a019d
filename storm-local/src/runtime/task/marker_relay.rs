//! Sends a marker on from a component, once all its tasks in this process have passed it.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use storm_core::TaskId;
use storm_core::engine::{Layout, Watermark};

use super::tasks::{TaskEntry, Tasks};
use crate::runtime::marker::{Alignment, Frontier, Marker, MarkerSender};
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
    frontier: Mutex<Frontier<TaskId>>,
    /// The components at the ends of its forward edges.
    receivers: BTreeSet<usize>,
    /// How many [`MarkerSender`]s each of its tasks hears from.
    senders: usize,
    /// How many of those send watermarks.
    timed_senders: usize,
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
            let senders = |&from: &usize| processes.of_component(from).len();
            let timed = upstream.iter().filter(|&&from| layout.watermarked[from]);
            Component {
                frontier: Mutex::new(Frontier::new(local_tasks)),
                passed: Mutex::new(Alignment::new(local_tasks)),
                receivers: outputs.map(|edge| edge.to).collect(),
                senders: upstream.iter().map(senders).sum(),
                timed_senders: timed.map(senders).sum(),
            }
        };
        let components = (0..graph.components.len()).map(component).collect();
        Self { layout: layout.clone(), own_worker, components }
    }

    /// What a bolt task uses to tell when a marker has come from all its senders.
    pub fn alignment_for(&self, task: TaskId) -> Alignment<MarkerSender> {
        Alignment::new(self.components[self.layout.placement(task).component].senders)
    }

    /// What it uses to merge its senders' watermarks.
    pub fn frontier_for(&self, task: TaskId) -> Frontier<MarkerSender> {
        Frontier::new(self.components[self.layout.placement(task).component].timed_senders)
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
        self.send(marker, from, tasks);
    }

    /// The task has sent all that it had emitted before it had this watermark.
    pub fn advance(&self, task: TaskId, watermark: Watermark, tasks: &Tasks) {
        let from = self.sender_of(task);
        // The lock is kept, so that they are sent in order.
        let mut frontier = self.components[from.component].frontier.lock();
        if let Some(watermark) = frontier.arrive(watermark, task) {
            self.send(Marker::Watermark(watermark), from, tasks);
        }
    }

    fn send(&self, marker: Marker, from: MarkerSender, tasks: &Tasks) {
        let receivers = self.components[from.component].receivers.iter();
        for &to in receivers.flat_map(|&receiver| self.layout.tasks(receiver)) {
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
