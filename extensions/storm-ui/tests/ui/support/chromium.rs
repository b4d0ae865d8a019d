//! Headless Chromium, driven through WebDriver.

use std::cell::Cell;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;
use test_support::{ChildGuard, free_addresses, poll_until};

use super::http::send;

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";

const WIDTH: u32 = 1440;
const ARGUMENTS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Browser {
    session: String,
    width: Cell<u32>,
    _driver: ChildGuard,
    _profile: TempDir,
}

impl Browser {
    pub fn open(url: &str) -> Self {
        let ([address], profile) = (free_addresses(), TempDir::new().unwrap());
        let mut driver = Command::new("chromedriver");
        let port = format!("--port={}", address.rsplit_once(':').unwrap().1);
        let driver = ChildGuard::spawn(driver.arg(port).stdout(Stdio::null()));
        poll_until(|| send("GET", &format!("http://{address}/status"), &[], ""), Result::is_ok)
            .unwrap();

        let mut arguments = ARGUMENTS.map(str::to_owned).to_vec();
        arguments.push(format!("--user-data-dir={}", profile.path().display()));
        // Chromium's sandbox will not start as root.
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        arguments.extend(is_root.then(|| "--no-sandbox".to_owned()));
        let wanted = json!({ "capabilities": { "alwaysMatch": {
            "goog:chromeOptions": { "args": arguments },
            "goog:loggingPrefs": { "browser": "WARNING" },
        }}});
        let sessions = format!("http://{address}/session");
        let created = send("POST", &sessions, &[], &wanted.to_string()).unwrap().ok();
        let session = format!("{sessions}/{}", created["value"]["sessionId"].as_str().unwrap());
        let browser = Self { session, width: Cell::new(WIDTH), _driver: driver, _profile: profile };
        browser.resize(900);
        browser.go(url);
        browser
    }

    pub fn go(&self, url: &str) {
        self.command("url", json!({ "url": url }));
    }

    /// Evaluates an expression, and waits for it if it is a promise.
    pub fn eval(&self, expression: &str) -> Value {
        self.command(
            "execute/sync",
            json!({ "script": format!("return {expression}"), "args": [] }),
        )
    }

    /// The text of all that match.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        serde_json::from_value(self.eval(&format!("{all}.map((it) => it.textContent)"))).unwrap()
    }

    /// Waits until something that matches has this in its text.
    #[track_caller]
    pub fn see(&self, selector: &str, text: &str) {
        poll_until(|| self.texts(selector), |texts| texts.iter().any(|each| each.contains(text)));
    }

    /// Clicks the first that matches and has this in its text, once there is one.
    #[track_caller]
    pub fn click(&self, selector: &str, text: &str) {
        let (selector, text) = (json!(selector), json!(text));
        let find = format!(
            "[...document.querySelectorAll({selector})].find((it) => it.textContent.includes({text}))"
        );
        let found = poll_until(|| self.eval(&find), Value::is_object);
        // WebDriver would leave it under the page's header.
        self.eval(&format!("{find}.scrollIntoView({{ block: 'center' }})"));
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.command(&format!("element/{id}/click"), json!({}));
    }

    pub fn press(&self, keys: &str) {
        let stroke = |key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key }));
        let strokes: Value = keys.chars().flat_map(stroke).collect();
        let keyboard = json!({ "type": "key", "id": "keyboard", "actions": strokes });
        self.command("actions", json!({ "actions": [keyboard] }));
    }

    /// The text of what has the focus.
    pub fn focused(&self) -> String {
        self.eval("document.activeElement.textContent").as_str().unwrap().to_owned()
    }

    pub fn set_width(&self, pixels: u32) {
        self.width.set(pixels);
        self.resize(900);
    }

    pub fn prefer(&self, scheme: &str) {
        let features = json!([{ "name": "prefers-color-scheme", "value": scheme }]);
        self.devtools("Emulation.setEmulatedMedia", json!({ "features": features }));
    }

    #[track_caller]
    pub fn assert_console_is_clean(&self) {
        assert_eq!(self.command("se/log", json!({ "type": "browser" })), json!([]));
    }

    /// Saves the whole page in both themes, if `STORM_UI_SCREENSHOTS` names a directory.
    pub fn screenshot(&self, name: &str) {
        let Some(directory) = env::var_os("STORM_UI_SCREENSHOTS") else { return };
        self.resize(self.eval("document.documentElement.scrollHeight").as_u64().unwrap());
        for scheme in ["dark", "light"] {
            self.prefer(scheme);
            let image = self.devtools("Page.captureScreenshot", json!({}));
            let image = BASE64_STANDARD.decode(image["data"].as_str().unwrap()).unwrap();
            fs::write(Path::new(&directory).join(format!("{name}-{scheme}.png")), image).unwrap();
        }
        self.resize(900);
    }

    fn resize(&self, height: u64) {
        let screen = json!({ "width": self.width.get(), "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
    }

    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.command("goog/cdp/execute", json!({ "cmd": command, "params": parameters }))
    }

    #[track_caller]
    fn command(&self, path: &str, body: Value) -> Value {
        let reply = send("POST", &format!("{}/{path}", self.session), &[], &body.to_string());
        reply.unwrap().ok()["value"].take()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        drop(send("DELETE", &self.session, &[], ""));
    }
}
