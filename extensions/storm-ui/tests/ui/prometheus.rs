//! `/metrics`, as Prometheus sees it.

use std::fs::{self, File};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use storm_local::LocalCluster;
use tempfile::TempDir;
use test_support::{ChildGuard, free_addresses, poll_until};

use crate::support::http::{Site, TOKEN, send};
use crate::support::topologies::{AWKWARD, awkward, config, hundred, start};
use crate::support::troubles::Ledger;

const ODD_NAME: &str = "two\nlines \"quoted\"";

/// A topology that has ended, and one with awkward names.
fn serve(site: fn(&LocalCluster) -> Site) -> Site {
    let cluster = LocalCluster::new();
    let hundred = cluster.submit_inactive("hundred", config(), hundred()).unwrap();
    cluster.submit(ODD_NAME, config(), awkward()).unwrap();
    let site = site(&cluster);
    hundred.activate().unwrap();
    hundred.wait().unwrap();
    site
}

#[test]
fn counts_are_exact_and_names_are_escaped() {
    let text = serve(|cluster| Site::of(cluster)).ask("GET", "/metrics", &[]).text;
    let spout = r#"topology="hundred",component="orders",kind="spout""#;
    let lines = [
        format!(r#"storm_acked_tuples_total{{{spout},task="1",worker="0"}} 99"#),
        format!(r#"storm_failed_tuples_total{{{spout},task="1",worker="0",reason="error"}} 1"#),
        format!(r#"storm_failed_tuples_total{{{spout},task="1",worker="0",reason="timeout"}} 0"#),
        format!(r#"storm_complete_latency_seconds_count{{{spout}}} 99"#),
        r#"storm_topology_status{topology="hundred",status="ended"} 1"#.to_owned(),
        r#"storm_topology_status{topology="two\nlines \"quoted\"",status="active"} 1"#.to_owned(),
    ];
    for line in lines {
        assert!(text.lines().any(|each| each == line), "no {line} in {text}");
    }
}

#[test]
fn a_latencys_sum_is_exact() {
    let running = start("hundred", hundred());
    let sum = running.wait().unwrap().metrics["copy"].total.execute_latency.sum.as_secs_f64();
    let series =
        r#"storm_execute_latency_seconds_sum{topology="hundred",component="copy",kind="bolt"}"#;
    let text = Site::of(&running).ask("GET", "/metrics", &[]).text;
    assert!(sum > 0.2 && text.contains(&format!("{series} {sum}\n")), "{sum} in {text}");
}

#[test]
#[ignore = "needs Prometheus: run .ci/ui"]
fn promtool_finds_nothing_wrong() {
    let text = serve(|cluster| Site::of(cluster)).ask("GET", "/metrics", &[]).text;
    assert!(text.contains("storm_user_values"), "{text}");
    check_with_promtool(&text);

    let (folder, ledger) = (TempDir::new().unwrap(), Ledger::default());
    let site = Site::of(&ledger.restart(folder.path()));
    let scrape_with =
        |name| poll_until(|| site.ask("GET", "/metrics", &[]).text, |it| it.contains(name));
    scrape_with("storm_checkpoint_duration_seconds");
    ledger.hangs.set(true);
    check_with_promtool(&scrape_with("stuckCheckpoint"));
    ledger.hangs.set(false);
}

fn check_with_promtool(text: &str) {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("metrics");
    fs::write(&path, text).unwrap();
    let mut promtool = Command::new("promtool");
    let check = promtool.args(["check", "metrics"]).stdin(File::open(path).unwrap()).output();
    let check = check.expect("promtool runs; .ci/ui installs it");
    assert!(check.status.success(), "{}", String::from_utf8_lossy(&check.stderr));
}

#[test]
#[ignore = "needs Prometheus: run .ci/ui"]
fn prometheus_scrapes_with_the_token_and_reads_back_what_was_counted() {
    let site = serve(|cluster| Site::with_token(cluster));
    let (directory, [address]) = (TempDir::new().unwrap(), free_addresses());
    let scrape = json!({ "scrape_configs": [{
        "job_name": "storm",
        "scrape_interval": "1s",
        "authorization": { "credentials": TOKEN },
        "static_configs": [{ "targets": [site.0.address()] }],
    }]});
    fs::write(directory.path().join("scrape.yml"), scrape.to_string()).unwrap();
    let _prometheus = ChildGuard::spawn(
        Command::new("prometheus")
            .current_dir(&directory)
            .args(["--config.file=scrape.yml", "--storage.tsdb.path=data"])
            .arg(format!("--web.listen-address={address}"))
            .stderr(Stdio::null()),
    );
    let query = |expression: &str| {
        let escaped: String = expression.bytes().map(|byte| format!("%{byte:02x}")).collect();
        let url = format!("http://{address}/api/v1/query?query={escaped}");
        let reply = || send("GET", &url, &[], "").ok().filter(|reply| reply.status == 200);
        let first = || reply().map_or(Value::Null, |it| it.json()["data"]["result"][0].clone());
        poll_until(first, Value::is_object)
    };

    let emitted = query(r#"sum(storm_emitted_tuples_total{topology="hundred",kind="spout"})"#);
    assert_eq!(emitted["value"][1], "100");
    let busiest = query(
        r#"storm_execute_latency_seconds{topology!="hundred",component!="ship",quantile="0.99"} > 0.019"#,
    );
    assert_eq!(busiest["metric"]["topology"], ODD_NAME);
    assert_eq!(busiest["metric"]["component"], AWKWARD);
    let own = query(r#"storm_user_events_total{topology="hundred"}"#);
    assert_eq!((&own["metric"]["name"], &own["value"][1]), (&json!(AWKWARD), &json!("3")));
}
