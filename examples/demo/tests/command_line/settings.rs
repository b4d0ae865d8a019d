//! Keys, their values, and the order of their sources.

use proptest::prelude::*;

use crate::support::{directory_with, few_seeded_cases, run, subject, with_file};

#[test]
fn storms_keys_reach_the_config() {
    let yaml = "\
topology.workers: 3
topology.debug: true
topology.acker.executors: 0
topology.message.timeout.secs: 7
topology.max.spout.pending: 10_000
topology.executor.receive.buffer.size: 64
topology.give.up.after.secs: 8
topology.metrics.window.secs: 9
topology.shared.pool: yes
";
    let settings = "message_timeout: 7s, max_pending: Some(10000), acking: false, workers: 3, \
        debug: true, queue_capacity: 64, give_up_after: 8s, shared_pool: true, metrics_window: 9s";
    with_file(yaml, &mut subject("graph --show x")).expect(0, &[settings]).without("warning");
    run(&mut subject("graph --show x -c topology.acker.executors=2")).expect(0, &["acking: true"]);
    run(&mut subject("graph --show x")).expect(0, &["own_threads: false"]);
    run(&mut subject("graph --show x -c topology.shared.pool=no"))
        .expect(0, &["own_threads: true"]);
}

proptest! {
    #![proptest_config(few_seeded_cases())]

    #[test]
    fn the_highest_source_wins(layers in [(); 3].map(|()| proptest::option::of(1..1_000_u32))) {
        let [file, variable, flag] = layers;
        let mut command = subject("graph --show from.code");
        let yaml = file.map(|n| format!("topology.max.spout.pending: {n}\nfrom.code: {n}"));
        if let Some(n) = variable {
            command.envs(["STORM_TOPOLOGY_MAX_SPOUT_PENDING", "STORM_SET_FROM_CODE"].map(|it| (it, n.to_string())));
        }
        if let Some(n) = flag {
            command.args([format!("-ctopology.max.spout.pending={n}"), format!("--set=from.code={n}")]);
        }
        let winner = flag.or(variable).or(file);
        let pending = format!("max_pending: Some({})", winner.unwrap_or(50));
        let own = format!("from.code = Some({:?})", winner.map_or("code".into(), |n| n.to_string()));
        with_file(yaml.unwrap_or_default(), &mut command).expect(0, &[&pending, &own]);
    }

    #[test]
    fn a_key_that_lacks_a_letter_is_refused_with_the_right_one(
        key in proptest::sample::select(&["topology.workers", "topology.max.spout.pending", "topology.debug"]),
        at: proptest::sample::Index,
    ) {
        let mut slip = key.to_owned();
        slip.remove(at.index(key.len()));
        let message = format!("-c: `{slip}` is not a setting; did you mean `{key}`?");
        run(&mut subject(&format!("graph -c {slip}=1"))).expect(2, &[&message]);
    }
}

#[test]
fn null_withdraws_what_a_lower_source_said() {
    let mut command = subject("graph --show own -c topology.max.spout.pending=null -c own=");
    with_file("topology.max.spout.pending: 5\nown: x", &mut command)
        .expect(0, &["max_pending: Some(50)", "own = None"]);
}

#[test]
fn a_bad_value_for_a_key_of_the_programs_is_named_with_its_place() {
    with_file("own: x\nnumber: many", &mut subject("graph"))
        .expect(2, &[":2: config key `number` must hold a `u32`"]);
}

#[test]
fn a_variable_can_spell_any_key() {
    let directory = directory_with("db.poolSize: 1\nretry-after: 1");
    let mut command = subject("graph --show db.poolSize --show retry-after --show api_key.id");
    command.env("STORM_CONFIG", directory.path().join("storm.yaml"));
    command.envs([("STORM_SET_DB_POOLSIZE", "2"), ("STORM_SET_RETRY_AFTER", "3")]);
    run(command.env("STORM_SET_API__KEY_ID", "a=b")).expect(
        0,
        &[r#"poolSize = Some("2")"#, r#"after = Some("3")"#, r#"api_key.id = Some("a=b")"#],
    );
}

#[test]
fn every_mistake_is_named_with_its_place_and_without_its_value() {
    let yaml = "# settings\ntopology.workers: hunter2\ntopology.colour: hunter2\n\
                topology.stats.sample.rate: [hunter2]\ntopology_debug: true";
    let mut command = subject("run --count 1 -c topology.workers=0 -c hunter2");
    command.env("STORM_TOPOLOGY_DEBUG", "hunter2").env("STORM_TOPOLOGY_WORKRES", "2");
    let problems = [
        "storm.yaml:2: `topology.workers` must be a whole number from 1",
        "storm.yaml:3: `topology.colour` is not a setting",
        "storm.yaml:4: `topology.stats.sample.rate` must be a number",
        "storm.yaml:5: `topology_debug` is not a setting; did you mean `topology.debug`?",
        "STORM_TOPOLOGY_DEBUG: `topology.debug` must be true or false",
        "STORM_TOPOLOGY_WORKRES: `topology.workres` is not a setting; did you mean `topology.workers`?",
        "-c: `topology.workers` must be a whole number from 1",
        "`-c` number 2 must be written as KEY=VALUE",
    ];
    with_file(yaml, &mut command).expect(2, &problems).without("hunter2").without("flowing");
}

#[test]
fn doubtful_numbers_are_refused() {
    for number in ["-1", "1.5", "010", "1,000", "30s", "2147483648"] {
        run(subject("graph -c").arg(format!("topology.message.timeout.secs={number}")))
            .expect(2, &["`topology.message.timeout.secs` must be a whole number"]);
    }
}

#[test]
fn a_storm_key_with_no_effect_warns_and_can_be_read() {
    let yaml = "topology.tick.tuple.freq.secs: 5\ntopology.priority: 3\ntopology.tasks: null";
    let phrases = [
        "warning: storm.yaml:1: `topology.tick.tuple.freq.secs` has no effect; give the bolt a `tick`",
        "`topology.priority` has no effect; only `submit` uses it",
        r#"topology.tick.tuple.freq.secs = Some("5")"#,
    ];
    let mut command = subject("graph --show topology.tick.tuple.freq.secs");
    with_file(yaml, &mut command).expect(0, &phrases).without("topology.tasks");
}

#[test]
fn timeouts_can_be_turned_off() {
    run(&mut subject("run --count 5 --show x -c topology.enable.message.timeouts=false"))
        .expect(0, &["message_timeout: 31536000s", "5 acked"]);
}

#[test]
fn every_task_gets_the_hooks_that_are_listed_and_no_others() {
    let hooks = |stdout: &str| ["hook audit", "hook trace"].map(|it| stdout.matches(it).count());
    let yaml = "topology.auto.task.hooks:\n  - trace";
    assert_eq!(hooks(&with_file(yaml, &mut subject("run --count 1")).stdout), [0, 3]);
    assert_eq!(hooks(&run(&mut subject("run --count 1")).expect(0, &[]).stdout), [0, 0]);
    for list in ["audit,trace", "[audit, trace]", r#"["audit","trace","audit"]"#] {
        let mut command = subject("run --count 1");
        assert_eq!(hooks(&run(command.env("STORM_TOPOLOGY_AUTO_TASK_HOOKS", list)).stdout), [3, 3]);
    }
    run(&mut subject("run --count 1 -c topology.auto.task.hooks=adit"))
        .expect(2, &["`topology.auto.task.hooks` lists `adit`", "it has `audit`, `trace`"]);
}

#[test]
fn the_flag_names_the_topology_before_the_key_does() {
    run(&mut subject("run --count 1 -c topology.name=keyed")).expect(0, &["Topology `keyed`"]);
    run(&mut subject("run --count 1 -c topology.name=keyed --name flagged"))
        .expect(0, &["Topology `flagged`"]);
}
