//! Who is let in, and what never leaves.

use std::os::unix::process::CommandExt;
use std::process::Command;

use storm_local::LocalCluster;
use storm_local::metrics::Status;
use storm_ui::{Ui, UiError};

use crate::support::http::{Site, TOKEN};
use crate::support::topologies::{shop, start};

const SUMMARY: &str = "/api/v1/topology/summary";
const KILL: &str = "/api/v1/topology/shop/kill/0";

#[test]
fn the_default_address_is_loopback_and_any_other_needs_a_long_token() {
    assert!(format!("{:?}", Ui::new()).contains("127.0.0.1:8080"));
    let refusal = |ui: Ui| ui.serve(&LocalCluster::new()).unwrap_err();
    for address in ["0.0.0.0:0", "[::]:0"] {
        assert!(matches!(refusal(Ui::new().address(address)), UiError::NeedsToken(_)));
        let short = refusal(Ui::new().address(address).token("fifteen-letters"));
        assert!(short.to_string().contains("at least 16 characters"), "{short}");
    }
    for token in ["", "two words", "naïve"] {
        assert!(matches!(refusal(Ui::new().token(token)), UiError::BadToken));
    }
    assert!(matches!(refusal(Ui::new().address("8080")), UiError::BadAddress { .. }));
    assert!(!format!("{:?}", Ui::new().token(TOKEN)).contains(TOKEN));
}

#[test]
fn with_a_token_nothing_is_shown_or_changed_without_it() {
    let running = start("shop", shop());
    let site = Site::with_token(&running);
    let right = format!("Bearer {TOKEN}");
    let wrong = ["Bearer ", &right[..right.len() - 1], &format!("{right}s"), TOKEN];
    for (method, path) in [("GET", SUMMARY), ("GET", "/metrics"), ("POST", KILL)] {
        site.ask(method, path, &[]).assert_refused(401, &["Authorization: Bearer"]);
        for shown in wrong {
            site.ask(method, path, &[("authorization", shown)]).assert_refused(401, &[]);
        }
    }
    assert_eq!(running.metrics().status, Status::Active);
    assert_eq!(site.ask("GET", "/", &[]).status, 200);
    let through_proxy =
        [("authorization", &*right), ("host", "ui.example"), ("origin", "https://ui.example")];
    site.ask("GET", SUMMARY, &through_proxy).ok();
    let foreign = [("authorization", &*right), ("origin", "https://other.example")];
    site.ask("POST", KILL, &foreign).assert_refused(403, &["other.example"]);
}

#[test]
fn a_foreign_origin_or_host_is_refused() {
    let running = start("shop", shop());
    let site = Site::of(&running);
    let foreign = [
        ("origin", "http://other.example"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("host", "other.example"),
        ("host", "localhost.other.example:8080"),
        ("host", "127.0.0.1.other.example"),
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
    ];
    for header in foreign {
        for (method, path) in [("GET", SUMMARY), ("GET", "/metrics"), ("POST", KILL)] {
            site.ask(method, path, &[header]).assert_refused(403, &[]);
        }
    }
    assert_eq!(running.metrics().status, Status::Active);

    for host in ["localhost:9000", "[::1]:9000", "127.0.0.1"] {
        site.ask("GET", SUMMARY, &[("host", host), ("origin", &format!("http://{host}"))]).ok();
    }
    let linked = site.ask("GET", "/", &[("sec-fetch-site", "cross-site")]);
    let policy = linked.headers["content-security-policy"].to_str().unwrap();
    assert_eq!((linked.status, policy.contains("frame-ancestors 'none'")), (200, true));
}

#[test]
#[ignore = "needs root and curl: run .ci/ui"]
fn another_user_of_the_machine_can_scrape_and_needs_a_token_for_more() {
    const NOBODY: u32 = 65_534;
    let running = start("shop", shop());
    let status = |site: &Site, user, method, path: &str| {
        let mut curl = Command::new("curl");
        curl.args([
            "-qso",
            "/dev/null",
            "-w",
            "%{http_code}",
            "--oauth2-bearer",
            TOKEN,
            "-X",
            method,
        ]);
        let output = curl.arg(site.0.url() + path).env_clear().uid(user).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    let sample = "/api/v1/topology/shop/component/orders/sample";
    for address in ["127.0.0.1:0", "[::ffff:127.0.0.1]:0"] {
        let site = Site(Ui::new().address(address).serve(&running).unwrap());
        for (method, path) in [("GET", SUMMARY), ("POST", sample), ("POST", KILL)] {
            assert_eq!(status(&site, NOBODY, method, path), "403", "{path}");
        }
        assert_eq!(
            ["/metrics", "/health"].map(|path| status(&site, NOBODY, "GET", path)),
            ["200"; 2]
        );
        assert_eq!(status(&site, 0, "GET", SUMMARY), "200");
    }
    assert_eq!(running.metrics().status, Status::Active);
    assert_eq!(status(&Site::with_token(&running), NOBODY, "GET", SUMMARY), "200");
}

#[test]
fn the_users_own_settings_are_never_shown() {
    let site = Site::of(&start("shop", shop()));
    assert_eq!(site.get("shop").ok()["configuration"]["topology.message.timeout.secs"], 120.0);
    let pages = ["summary", "shop", "shop/component/price"].map(|path| site.get(path));
    for page in pages.into_iter().chain([site.ask("GET", "/metrics", &[])]) {
        assert!(page.text.contains("shop") && !page.text.contains("hunter2"), "{}", page.text);
    }
}
