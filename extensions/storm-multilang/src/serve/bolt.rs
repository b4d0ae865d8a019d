//! Serves a bolt. Each of Storm's tuples becomes a local tree, and is acked when that tree is.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::Arc;
use std::task::{self, Poll};
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;
use storm_core::prelude::*;
use storm_core::topology::{Addressed, BoltNode, Grouped, Options, Stream};
use storm_core::{Accepts, Bolt, Root, TopologyBuilder, TypedOutput};
use storm_grouping::Global;
use storm_macros::{bolt, spout, tuple};
use tokio::sync::mpsc;

use super::egress::{HostTopology, Outgoing};
use super::writer::StormWriter;
use super::{ServeError, StormTask};
use crate::values;

/// Bounds each queue before the bolt. Storm's own timeout runs while a tuple waits there.
const QUEUE_CAPACITY: usize = 64;

/// A bolt that is about to be served. Declare its inputs and outputs, then [`serve`](Self::serve).
#[must_use]
pub struct ServedBolt<B> {
    host: HostTopology,
    bolt: BoltNode<B>,
    arrivals: Stream<Arrival, Addressed>,
    queue: mpsc::Sender<(Arc<str>, Arrival)>,
    unsettled: Arc<Mutex<Unsettled>>,
    /// The local bolt that decodes each of Storm's components and streams.
    ingresses: HashMap<(String, String), Arc<str>>,
}

impl StormTask {
    /// Begins to serve `bolt`. It ticks as `topology.tick.tuple.freq.secs` says.
    pub fn bolt<B: Bolt>(self, bolt: B) -> ServedBolt<B> {
        self.bolt_with_options(bolt, Options::default())
    }

    /// The same, with options such as an async bolt's concurrency. Storm decides the parallelism.
    pub fn bolt_with_options<B: Bolt>(self, bolt: B, options: Options) -> ServedBolt<B> {
        let (mut builder, mut bolt, mut options) =
            (TopologyBuilder::new(), Some(bolt), self.place(options));
        let tick = self.seconds("topology.tick.tuple.freq.secs").filter(|_| B::TICKS);
        options.tick = options.tick.or(tick);
        options.queue_capacity.get_or_insert(QUEUE_CAPACITY);
        let bolt = builder
            .bolt_with::<B, B>(self.component(), options, move |_| bolt.take().expect("one task"));

        let unsettled =
            Unsettled { writer: self.writer.clone(), ids: HashMap::new(), trees: HashMap::new() };
        let (unsettled, (queue, arrivals)) =
            (Arc::new(Mutex::new(unsettled)), mpsc::channel(QUEUE_CAPACITY));
        let mut feeder = Some(Feeder { arrivals, unsettled: unsettled.clone() });
        let feeder = builder
            .spout_with("__input", Options::default(), move |_| feeder.take().expect("one task"));
        let emitter = unsettled.clone();
        let deliver = Arc::new(move |outgoing| emitter.lock().emit(outgoing));
        let (host, ingresses) = (HostTopology::new(self, builder, deliver), HashMap::new());
        ServedBolt { host, bolt, arrivals: feeder.output(), queue, unsettled, ingresses }
    }
}

impl<B: Bolt> ServedBolt<B> {
    /// Takes the tuples of every subscription that has no type yet as `T`.
    pub fn input<T: Tuple>(self) -> Self
    where
        B: Accepts<T, <B as Bolt>::Mode>,
    {
        let untyped = self.untyped();
        untyped.iter().fold(self, |this, (source, stream)| this.input_from::<T>(source, stream))
    }

    /// Takes the tuples of one of Storm's components and streams as `T`.
    pub fn input_from<T: Tuple>(mut self, component: &str, stream: &str) -> Self
    where
        B: Accepts<T, <B as Bolt>::Mode>,
    {
        let HostTopology { task, builder, .. } = &mut self.host;
        // The bolt sees this name as the component of its `Source`.
        let is_plain = stream == "default" && component != task.component();
        let name = if is_plain { component.to_owned() } else { format!("{component}:{stream}") };
        let fields = task.context.sources.get(component).and_then(|streams| streams.get(stream));
        let ingress = Ingress::<T> {
            fields: fields.cloned(),
            unsettled: self.unsettled.clone(),
            tuples: PhantomData,
        };
        let options = Options::default().queue_capacity(QUEUE_CAPACITY);
        let ingress = builder.bolt(&name, options, ingress);
        builder.connect_direct(self.arrivals.to(&ingress));
        builder.connect(ingress.output().to(&self.bolt), Global);
        self.ingresses.insert((component.into(), stream.into()), name.into());
        self
    }

    /// Passes one of its streams to Storm, as in `.output(|streams| &streams.out)`.
    pub fn output<S: TypedOutput<Addressing = Grouped>>(
        mut self,
        select: impl FnOnce(&B::Outputs) -> &S,
    ) -> Self {
        self.host.add_output(self.bolt.stream(select));
        self
    }

    /// Runs the bolt until Storm ends this process.
    ///
    /// # Errors
    /// If its streams do not match Storm's, or it meets an error that ends a run. Storm is told.
    pub fn serve(self) -> Result<(), ServeError> {
        if let Some((component, stream)) = self.untyped().first() {
            return Err(self.host.task.writer.report(ServeError::Mismatch(format!(
                "Storm subscribes it to stream `{stream}` of `{component}`; add an `input` for that"
            ))));
        }
        let Self { host: HostTopology { task, builder, .. }, queue, ingresses, .. } = self;
        let timeout = task.seconds("topology.message.timeout.secs");
        let config = timeout.into_iter().fold(task.config(), Config::message_timeout);
        let (running, writer) = (task.submit(config, builder.build())?, task.writer.clone());
        // This fails only if the run has, which `converse` reports.
        _ = running.activate();
        let handle = move |Delivery { id, comp, stream, tuple }| {
            match ingresses.get(&(comp.unwrap_or_default(), stream.clone())) {
                Some(ingress) => {
                    let values = Box::<str>::from(tuple).into();
                    _ = queue.blocking_send((ingress.clone(), Arrival { id, values }));
                }
                None if stream == "__heartbeat" => writer.sync(),
                None if stream.starts_with("__") => writer.settle("ack", &id),
                None => return Err(ServeError::Mismatch(format!("`{stream}` has no `input`"))),
            }
            Ok(())
        };
        task.converse(running, handle, || {})
    }

    fn untyped(&self) -> Vec<(String, String)> {
        let sources = self.host.task.context.subscriptions.iter();
        sources
            .flat_map(|(source, streams)| streams.keys().map(|it| (source.clone(), it.clone())))
            .filter(|input| !input.1.starts_with("__") && !self.ingresses.contains_key(input))
            .collect()
    }
}

#[derive(Deserialize)]
struct Delivery {
    id: String,
    comp: Option<String>,
    stream: String,
    tuple: Box<RawValue>,
}

#[tuple]
struct Arrival {
    id: String,
    /// A JSON list.
    #[redact]
    values: String,
}

/// Storm's unsettled tuples. It writes under its own lock, because an emit that is anchored to a
/// settled tuple would kill Storm's worker.
struct Unsettled {
    writer: Arc<StormWriter>,
    ids: HashMap<Root, String>,
    /// A tuple's tree is known once it has been decoded.
    trees: HashMap<String, Option<Root>>,
}

impl Unsettled {
    fn identify(&mut self, tree: Root, id: String) {
        if let Some(unsettled) = self.trees.get_mut(&id) {
            *unsettled = Some(tree);
            self.ids.insert(tree, id);
        }
    }

    fn emit(&self, Outgoing { stream, values, receipt }: Outgoing) {
        let anchors = receipt.trees().iter().filter_map(|tree| Some(&**self.ids.get(tree)?));
        self.writer.emit(&stream, &values, None, &Vec::from_iter(anchors));
        receipt.ack();
    }

    fn settle(&mut self, command: &str, id: &str) {
        self.trees.remove(id).flatten().and_then(|tree| self.ids.remove(&tree));
        self.writer.settle(command, id);
    }
}

struct Feeder {
    arrivals: mpsc::Receiver<(Arc<str>, Arrival)>,
    unsettled: Arc<Mutex<Unsettled>>,
}

#[spout]
impl Feeder {
    fn next_tuple(&mut self, out: &mut Direct<Arrival, String>, ctx: &Context) -> Next {
        let polled = self.arrivals.poll_recv(&mut task::Context::from_waker(&ctx.waker()));
        let Poll::Ready(Some((ingress, arrival))) = polled else {
            return Next::Sleep(Duration::MAX);
        };
        let id = arrival.id.clone();
        self.unsettled.lock().trees.insert(id.clone(), None);
        out.emit_to_with_id(ctx.tasks_of(&ingress).expect("a component")[0], arrival, id);
        Next::Ready
    }

    fn ack(&mut self, id: String) {
        self.unsettled.lock().settle("ack", &id);
    }

    fn fail(&mut self, id: String, why: Failure) {
        let mut unsettled = self.unsettled.lock();
        if !matches!(why.reason(), Reason::Failed | Reason::Killed) {
            unsettled.writer.error(why);
        }
        unsettled.settle("fail", &id);
    }
}

#[derive(Clone)]
struct Ingress<T> {
    fields: Option<Vec<String>>,
    unsettled: Arc<Mutex<Unsettled>>,
    tuples: PhantomData<T>,
}

#[bolt]
impl<T: Tuple> Ingress<T> {
    fn execute(&mut self, arrival: Tracked<Arrival>, out: &mut Out<T>) -> Result<(), Fault> {
        let (Arrival { id, values }, receipt) = arrival.into_parts();
        let tuple = values::decode(&RawValue::from_string(values)?, self.fields.as_deref());
        let tuple =
            tuple.map_err(|why| Fault::permanent(format!("Storm's input is unfit: {why}")))?;
        self.unsettled.lock().identify(receipt.trees()[0], id);
        out.emit(tuple);
        receipt.ack();
        Ok(())
    }
}
