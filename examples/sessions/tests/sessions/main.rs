//! Runs the program on real files, and compares what it writes with a batch computation.

#![cfg(unix)]

mod site;

use std::collections::BTreeSet;
use std::fs;
use std::process::{Child, Command};

use site::{Request, Site, batch, day, lines};
use test_support::{assert_mentions, eventually};

/// Two hosts' logs, rotated each day.
fn write_days(site: &Site, days: i64, count: i64) -> Vec<Request> {
    let mut all = Vec::new();
    for number in 0..days {
        for (log, count) in [("a.log", count), ("b.log", count / 3)] {
            if number > 0 {
                site.rotate(log);
            }
            let requests = day(number, count);
            site.append(log, &lines(&requests));
            all.extend(requests);
        }
    }
    all
}

/// Waits until so many files have turned up in the store, or the run has ended.
fn await_store(site: &Site, child: &mut Child, count: usize) {
    let mut seen = BTreeSet::from_iter(site.list("state"));
    let wanted = seen.len() + count;
    eventually(|| {
        seen.extend(site.list("state"));
        seen.len() >= wanted || child.try_wait().unwrap().is_some()
    });
}

fn assert_exact(site: &Site, expected: &[String]) {
    let found = site.sessions();
    assert_eq!(found.iter().zip(expected).find(|(a, b)| a != b), None);
    assert_eq!((found.len(), site.records("out/late").len()), (expected.len(), 0));
}

#[test]
fn kills_and_changes_of_parallelism_leave_every_session_and_bad_line_written_once() {
    let (site, mut kills) = (Site::new(), 0);
    let requests = write_days(&site, 4, 4_000);
    site.append("a.log", "\nGET /\n192.0.2.1 - - [31/Feb/2026:00:00:00 +0000] \"GET /\" 200 1\n");
    site.append("b.log", &lines(&requests[..2]).replacen('\n', "\r", 1));
    for (parallelism, files) in [(3, 6), (1, 1), (4, 8), (2, 5), (5, 9)] {
        let mut child = site.command(parallelism).spawn().unwrap();
        await_store(&site, &mut child, files);
        // This is SIGKILL.
        child.kill().unwrap();
        kills += usize::from(child.wait().unwrap().code().is_none());
    }
    assert!(kills > 0);
    for parallelism in [3, 2] {
        site.run(parallelism);
        assert_exact(&site, &batch(&requests, "Norway"));
        let causes =
            Vec::from_iter(site.records("out/rejected").iter().map(|it| it["cause"].to_string()));
        assert_eq!(causes.len(), 3);
        assert_mentions(
            causes.concat(),
            &["a.log`: line 4002", "expected `HOST", "line 4003", "31/Feb", "carriage"],
        );
    }
}

#[test]
fn another_run_reads_what_is_new_in_rotated_logs_with_the_users_as_they_are_now() {
    let site = Site::new();
    let [first, second, third] = [0, 1, 2].map(|number| day(number, 500));
    let (morning, evening) = second.split_at(250);
    // A run closes every session, and one at or before its last request would be late.
    let last = morning.iter().map(|it| it.second).max().unwrap();
    let evening = Vec::from_iter(evening.iter().copied().filter(|it| it.second > last));
    site.append("a.log", &lines(&first));
    site.rotate("a.log");
    site.append("a.log", &lines(morning));
    site.run(2);

    site.append("a.log", &lines(&evening));
    site.rotate("a.log");
    site.append("a.log", &lines(&third));
    site.rotate("a.log");
    site.save_users("Chile");
    site.run(3);
    let runs =
        [batch(&[&first, morning].concat(), "Norway"), batch(&[evening, third].concat(), "Chile")];
    assert_exact(&site, &test_support::sorted(runs.concat()));

    site.append("a.log", &lines(&first[..1]));
    site.run(1);
    assert_eq!(site.records("out/late").len(), 1);
}

#[test]
fn runs_that_keep_sessions_open_give_those_of_one_batch() {
    let (site, requests) = (Site::new(), day(0, 900));
    for (number, part) in requests.chunks(300).enumerate() {
        site.append("a.log", &lines(part));
        assert!(site.command(1 + number).arg("--keep-open").status().unwrap().success());
    }
    site.run(2);
    assert_exact(&site, &batch(&requests, "Norway"));
}

#[test]
fn following_through_rotations_and_kills_gives_the_sessions_of_one_batch() {
    let (site, mut requests) = (Site::new(), Vec::new());
    site.append("a.log", "");
    for number in 0..3 {
        let mut child = site.command(1 + number as usize).arg("--follow").spawn().unwrap();
        let today = day(number, 900);
        let (morning, evening) = today.split_at(450);
        site.append("a.log", &lines(morning));
        await_store(&site, &mut child, 4);
        site.rotate("a.log");
        site.append("a.log", &lines(evening));
        await_store(&site, &mut child, 2);
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().code(), None);
        requests.extend(today);
    }
    site.run(2);
    assert_exact(&site, &batch(&requests, "Norway"));
}

#[test]
fn a_list_of_users_that_cannot_be_read_ends_the_run_before_any_session() {
    let site = Site::new();
    write_days(&site, 1, 30);
    fs::write(site.path("users.csv"), b"user,name,country\nzoe,Zo\xeb,Norway\n").unwrap();
    let output = site.command(1).output().unwrap();
    assert_eq!((output.status.code(), site.sessions().len()), (Some(1), 0));
    assert_mentions(String::from_utf8_lossy(&output.stderr), &["users.csv", "line 2", "UTF-8"]);
}

#[test]
fn every_whole_line_of_the_sample_data_is_in_a_session() {
    let site = Site::new();
    let mut data = Command::new(env!("CARGO_BIN_EXE_sessions-data"));
    assert!(
        data.arg(site.path("sample"))
            .args(["--days=3", "--requests=400"])
            .status()
            .unwrap()
            .success()
    );
    for name in ["logs", "users.csv"] {
        fs::rename(site.path("sample").join(name), site.path(name)).unwrap();
    }
    assert_mentions(site.run(2), &["access.log.2.gz`: line 201"]);
    let hours = site.list("out/sessions");
    let sessions =
        Vec::from_iter(hours.iter().flat_map(|hour| site.records(&format!("out/sessions/{hour}"))));
    assert_eq!(sessions.iter().map(|it| it["hits"].as_u64().unwrap()).sum::<u64>(), 3 * 399);
    assert!(sessions.iter().any(|it| it["country"] == "Korea, South"));
}
