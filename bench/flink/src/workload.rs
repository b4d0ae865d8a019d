//! The jobs that are compared, and how much input each gets.

use crate::plan::{Job, Plan};

const MILLION: u64 = 1_000_000;

#[derive(Clone)]
pub struct Workload {
    pub name: String,
    /// Enough to keep Flink busy for some seconds.
    pub plan: Plan,
    /// Ours gets more where state does not grow with the input, so that it takes checkpoints too.
    pub our_events: u64,
}

impl Workload {
    fn new(name: &str, job: Job, keys: u64, [events, our_events]: [u64; 2]) -> Self {
        let plan = Plan::new(job, keys, events * MILLION);
        Self { name: name.to_owned(), plan, our_events: our_events * MILLION }
    }

    pub fn our_plan(&self) -> Plan {
        Plan { events: self.our_events, ..self.plan.clone() }
    }

    pub fn shrunk(mut self, factor: u64) -> Self {
        for amount in [&mut self.plan.events, &mut self.plan.keys, &mut self.our_events] {
            *amount = amount.div_ceil(factor);
        }
        self
    }
}

pub fn running_sums() -> [Workload; 2] {
    [
        Workload::new("Running sum", Job::Sum, 100_000, [30, 200]),
        Workload::new("Sum, 10 million keys", Job::Sum, 10 * MILLION, [20, 20]),
    ]
}

pub fn five_jobs() -> Vec<Workload> {
    let windows = [
        Workload::new("Tumbling", Job::Tumbling, 100_000, [20, 120]),
        Workload::new("Sliding", Job::Sliding, 100_000, [4, 120]),
        Workload::new("Sessions", Job::Sessions, 100_000, [4, 40]),
    ];
    running_sums().into_iter().chain(windows).collect()
}

pub fn panes() -> Workload {
    Workload::new("Sliding, by panes", Job::Panes, 100_000, [12, 120])
}

pub fn brief_windows() -> Workload {
    Workload::new("Windows of 100 ms", Job::Brief, 1_000, [20, 20])
}

pub fn stateless_queries() -> Vec<Workload> {
    queries(&[(0, 20), (1, 20), (2, 20)])
}

#[rustfmt::skip]
pub fn stateful_queries() -> Vec<Workload> {
    queries(&[
        (3, 20), (4, 20), (5, 20), (7, 20), (8, 20), (9, 20), (11, 20),
        (15, 5), (16, 5), (17, 20), (18, 5), (19, 5), (20, 5),
    ])
}

/// Each is a query's number, and the millions of events that every engine gets.
fn queries(sizes: &[(u8, u64)]) -> Vec<Workload> {
    let query = |&(number, events)| {
        let name = format!("q{number}");
        Workload::new(&name, Job::Query(name.clone()), 0, [events; 2])
    };
    sizes.iter().map(query).collect()
}
