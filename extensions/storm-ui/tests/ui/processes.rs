//! The page of the real `demo` program, which exits when its run ends.

use std::env;
use std::io::{BufRead, BufReader, Lines};
use std::process::{ChildStderr, Command, Stdio};

use test_support::{ChildGuard, free_addresses, poll_until};

use crate::support::chromium::Browser;
use crate::support::http::send;

struct Demo {
    child: ChildGuard,
    log: Lines<BufReader<ChildStderr>>,
    url: String,
}

impl Demo {
    fn start(arguments: &str, variables: &[(&str, &str)]) -> Self {
        let program = env::current_exe().unwrap().with_file_name("../demo");
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).env_clear().envs(variables.iter().copied());
        let mut child = ChildGuard::spawn(command.stdout(Stdio::null()).stderr(Stdio::piped()));
        let log = BufReader::new(child.stderr.take().unwrap()).lines();
        let mut demo = Self { child, log, url: String::new() };
        demo.url = demo.line("The UI is at ");
        demo
    }

    /// The rest of the next line that begins so.
    fn line(&mut self, start: &str) -> String {
        let rest = self.log.find_map(|line| Some(line.ok()?.strip_prefix(start)?.to_owned()));
        rest.unwrap_or_else(|| panic!("it ended without saying {start:?}"))
    }

    /// Waits for it to exit, and checks that the page has the totals that it printed.
    fn assert_totals_outlive_it(mut self, browser: &Browser) {
        let summary = self.line("Topology `demo` ");
        assert!(self.child.wait().unwrap().success());
        browser.see("header [role=alert]", "these figures are final");
        let totals = summary.split_once(": ").unwrap().1.replace(',', "");
        let shown = browser.texts(".findings li")[0].replace(',', "").replace(" and ", " ");
        assert!(shown.contains(&totals), "{shown:?} lacks {totals:?}");
        assert!(browser.texts(".heading button").is_empty());
        assert!(
            browser
                .texts("table, .graph")
                .iter()
                .all(|text| !text.contains("/s") && !text.contains(" ago"))
        );
    }
}

fn kill(browser: &Browser, seconds: u32) {
    browser.click(".heading button", "Kill");
    browser.eval(&format!("document.querySelector('dialog input').value = {seconds}"));
    browser.click("dialog button", "Kill");
}

#[test]
#[ignore = "needs Chromium: run .ci/ui"]
fn the_page_keeps_how_the_run_ended_and_claims_nothing_of_a_crash() {
    let browser = Browser::open("about:blank");
    let watch = |arguments: &str| {
        let demo = Demo::start(&format!("run --ui 127.0.0.1:0 {arguments}"), &[]);
        browser.go(&demo.url);
        browser.see(".findings", "locate is the bottleneck");
        demo
    };
    let demo = watch("--lookup-ms 2");
    browser.screenshot("demo");
    kill(&browser, 100);
    demo.assert_totals_outlive_it(&browser);
    browser.see(".findings", "it was stopped, and drained");
    browser.screenshot("killed");
    browser.click(".node", "locate");
    browser.see("main", "The process does not answer.");
    assert!(browser.texts("table").is_empty());

    let demo = watch("--lookup-ms 50");
    kill(&browser, 0);
    browser.see("header [role=alert]", "these figures are final");
    browser.see(".findings .hot", "allow a longer drain");
    drop(demo);

    watch("--clicks 2500").assert_totals_outlive_it(&browser);
    browser.see(".findings", "at the end of its input");

    let demo = watch("--lookup-ms 2");
    demo.child.signal("STOP");
    browser.see(".heading .badge", "last seen active");
    demo.child.signal("CONT");
    browser.see(".findings", "locate is the bottleneck");
    drop(demo);
    browser.see("header [role=alert]", "Whether it still runs is not known");
    assert_eq!(browser.texts(".heading .badge"), ["last seen active"]);
    assert!(browser.texts(".findings, .heading button").is_empty());
    browser.screenshot("crashed");
}

#[test]
#[ignore = "needs Chromium: run .ci/ui"]
fn a_worker_is_lost_and_comes_back_and_both_pages_have_true_rates() {
    let (peers, secret) = (free_addresses::<2>().join(","), "s".repeat(32));
    let start = |worker| {
        let variables =
            [("STORM_PEERS", &*peers), ("STORM_WORKER", worker), ("STORM_SECRET", &secret)];
        Demo::start("worker --ui 127.0.0.1:0 --lookup-ms 10", &variables)
    };
    let mut workers = [start("0"), start("1")].map(Some);
    let url = workers[0].as_ref().unwrap().url.clone();
    let locate = |url: &str| {
        let path = format!("{url}/api/v1/topology/demo/component/locate?window=recent");
        send("GET", &path, &[], "").unwrap().ok()
    };
    let done = poll_until(|| locate(&url), |it| it["executed"].as_u64() > Some(400));
    // The worker that stays is the one that has most to tell.
    let stays = done["executorStats"][0]["worker"].as_u64().unwrap() as usize;
    let (leaves, url) = (1 - stays, workers[stays].as_ref().unwrap().url.clone());
    let browser = Browser::open(&url);
    browser.see(".heading .badge", "active");

    workers[leaves] = None;
    browser.see(".findings", &format!("Worker {leaves} is out of reach"));
    browser.screenshot("worker-lost");
    browser.click("a", "Storm");
    browser.see("td", "degraded");
    browser.see("td", "1 of 2");

    let back = start(["0", "1"][leaves]);
    // A call takes 10 ms, and there is one executor.
    let is_true = |rate: Option<f64>| {
        assert!(rate <= Some(150.0), "{rate:?}");
        rate > Some(0.0)
    };
    poll_until(|| locate(&back.url)["perSecond"]["executed"].as_f64(), |&rate| is_true(rate));
    browser.see("td", "active");
    browser.go(&back.url);
    browser.see(".findings", &format!("Worker {leaves} was restarted"));
    browser.see("[aria-label=Workers]", "restarted");
    let history = format!("{}/api/v1/topology/demo/component/locate/history", back.url);
    let points = || send("GET", &history, &[], "").unwrap().ok()["points"].take();
    let points = poll_until(points, |points| points[1].is_object());
    assert!(
        points.as_array().unwrap().iter().all(|it| it["tuples"].as_f64() < Some(250.0)),
        "{points}"
    );
    browser.screenshot("worker-back");
}
