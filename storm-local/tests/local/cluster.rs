//! Several topologies, their names and their handles.

use storm_local::SubmitError;

use crate::support::*;

#[derive(Clone)]
struct Tidy(Log<()>);

#[bolt]
impl Tidy {
    fn execute(&mut self, _input: u64) {}

    fn cleanup(&mut self) {
        self.0.push(());
    }
}

fn idle(cleaned: &Log<()>) -> Topology {
    topology! {
        spout numbers = Numbers::new(0..3).then_sleep();
        bolt tidy = Tidy(cleaned.clone());
        numbers => tidy by shuffle;
    }
}

#[test]
fn topologies_run_side_by_side_under_their_own_names() {
    let (cluster, cleaned) = (LocalCluster::new(), Log::new());
    let submit = |name| cluster.submit(name, Config::default(), idle(&cleaned));
    let (first, _) = (submit("first").unwrap(), submit("second").unwrap());
    assert!(matches!(submit("first"), Err(SubmitError::NameInUse(_))));
    assert!(matches!(submit("a/b"), Err(SubmitError::BadName(_))));

    first.kill(FOREVER).unwrap();
    assert_eq!((cluster.names(), cleaned.len()), (vec!["second".to_owned()], 1));
    assert_eq!(cluster.topology("second").unwrap().name(), "second");
    submit("first").unwrap();

    let reports = cluster.shutdown(FOREVER);
    assert!(reports.keys().eq(["first", "second"]) && reports.values().all(Result::is_ok));
    assert_eq!((cluster.names().len(), cleaned.len()), (0, 3));
}

#[test]
fn dropping_the_last_handle_kills() {
    let cleaned = Log::new();
    let running = submit(Config::default(), idle(&cleaned));
    wait_until(&running, |metrics| metrics["numbers"].total.acked == 3);
    let clone = running.clone();
    drop(running);
    assert_eq!(cleaned.len(), 0);
    drop(clone);
    assert_eq!(cleaned.len(), 1);
}

#[test]
fn every_waiter_gets_the_report() {
    let running = submit(Config::default(), idle(&Log::new()));
    let clone = running.clone();
    let waiter = std::thread::spawn(move || clone.wait());
    assert_eq!(running.kill(FOREVER).unwrap().elapsed, waiter.join().unwrap().unwrap().elapsed);
}

#[tokio::test]
async fn handles_work_inside_a_runtime() {
    let config = Config::default().shared_pool(true);
    let blocking = submit(config.clone(), idle(&Log::new()));
    blocking.rebalance("tidy", 1).unwrap();
    assert_eq!(blocking.kill(FOREVER).unwrap().end, End::Killed);

    let awaited = submit(config, idle(&Log::new()));
    awaited.begin_kill(FOREVER);
    assert_eq!(awaited.wait_async().await.unwrap().end, End::Killed);
}

#[test]
fn a_bolt_may_block_on_a_runtime_of_its_own() {
    let report = run(topology! {
        spout numbers = Numbers::new(0..50);
        bolt nested = each(|_, _| {
            tokio::runtime::Builder::new_current_thread().build()?.block_on(tokio::task::yield_now());
            Ok(())
        });
        numbers => nested by shuffle;
    });
    assert_eq!(report.unwrap().acked, 50);
}

#[test]
fn an_ended_topology_keeps_nothing_of_the_users() {
    let witness = std::sync::Arc::new(());
    let (kept, left) = (witness.clone(), std::sync::Arc::downgrade(&witness));
    let topology = topology! {
        spout numbers = Numbers::new(0..100);
        bolt holder(executors = 2) = each(move |_, _| Ok(_ = &kept));
        numbers => holder by shuffle;
    };
    drop(witness);
    submit(Config::default().debug(true), topology).wait().unwrap();
    assert_eq!(left.strong_count(), 0);
}
