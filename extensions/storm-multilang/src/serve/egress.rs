//! The sink that takes one stream of a served component, on Storm's behalf.

use std::sync::Arc;

use storm_core::topology::{Grouped, Options, Stream};
use storm_core::{Context, Fault, TopologyBuilder, Tracked, Tuple};
use storm_grouping::Global;
use storm_macros::bolt;

use super::{StormTask, Streams};
use crate::values::{self, Values};

/// Bounds how far a served spout runs ahead of Storm.
const QUEUE_CAPACITY: usize = 64;

pub struct Outgoing {
    pub stream: Arc<str>,
    pub values: Values,
    pub receipt: Tracked<()>,
}

pub type Deliver = Arc<dyn Fn(Outgoing) + Send + Sync>;

/// The topology around a served component.
pub struct HostTopology {
    pub task: StormTask,
    pub builder: TopologyBuilder,
    deliver: Deliver,
    outputs: usize,
}

impl HostTopology {
    pub fn new(task: StormTask, builder: TopologyBuilder, deliver: Deliver) -> Self {
        Self { task, builder, deliver, outputs: 0 }
    }

    pub fn add_output<T: Tuple>(&mut self, stream: Stream<T, Grouped>) {
        self.outputs += 1;
        let egress = Egress::<T> {
            declared: self.task.context.outputs.clone(),
            stream: Arc::default(),
            fields: Vec::new(),
            deliver: self.deliver.clone(),
            tuples: std::marker::PhantomData,
        };
        let options = Options::default().queue_capacity(QUEUE_CAPACITY);
        let egress = self.builder.bolt(&format!("__output{}", self.outputs), options, egress);
        self.builder.connect(stream.to(&egress), Global);
    }
}

#[derive(Clone)]
struct Egress<T> {
    declared: Streams,
    /// Storm's name for its stream, and for that stream's fields.
    stream: Arc<str>,
    fields: Vec<String>,
    deliver: Deliver,
    tuples: std::marker::PhantomData<T>,
}

#[bolt]
impl<T: Tuple> Egress<T> {
    fn prepare(&mut self, ctx: &Context) -> Result<(), String> {
        let (graph, declared) = (ctx.graph(), &self.declared);
        let own = graph.position(ctx.component()).expect("its own name");
        let edge = graph.inputs(own).next().expect("one input");
        let name = graph.stream_of(edge).name;
        let name = if edge.stream == 0 && !declared.contains_key(name) { "default" } else { name };
        let fields = declared.get(name).filter(|fields| values::fits::<T>(fields));
        self.fields.clone_from(fields.ok_or_else(|| {
            format!(
                "stream `{name}` has {}, but the Java class declares {declared:?}; make its \
                 `declareOutputFields` match",
                values::describe::<T>()
            )
        })?);
        self.stream = name.into();
        Ok(())
    }

    fn execute(&mut self, input: Tracked<T>) -> Result<(), Fault> {
        let (tuple, receipt) = input.into_parts();
        let values = values::encode(&tuple, Some(&self.fields)).map_err(Fault::permanent)?;
        (self.deliver)(Outgoing { stream: self.stream.clone(), values, receipt });
        Ok(())
    }
}
