//! Headless Chromium, driven through chromedriver with the W3C WebDriver protocol.
//!
//! With `GPURT_BROWSER=firefox` it is Firefox, through geckodriver.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;
use ureq::Agent;

/// Never goes through a proxy, and takes any status for an answer.
pub static HTTP: LazyLock<Agent> =
    LazyLock::new(|| Agent::config_builder().proxy(None).http_status_as_error(false).build().into());

static IS_FIREFOX: LazyLock<bool> = LazyLock::new(|| std::env::var("GPURT_BROWSER").is_ok_and(|it| it == "firefox"));

/// WebDriver's codes for the keys that type nothing.
pub mod key {
    pub const TAB: char = '\u{e004}';
    pub const ENTER: char = '\u{e006}';
    pub const SHIFT: char = '\u{e008}';
    pub const CONTROL: char = if cfg!(target_os = "macos") { '\u{e03d}' } else { '\u{e009}' };
    pub const HOME: char = '\u{e011}';
    pub const UP: char = '\u{e013}';
    pub const RIGHT: char = '\u{e014}';
}

/// A child process that ends with its test.
pub struct Process(pub Child);

impl Process {
    /// Starts `command`, and reads its standard output until `find` takes something from a line.
    pub fn start(command: &mut Command, find: impl Fn(&str) -> Option<&str>) -> (Self, String) {
        let mut process = Self(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let mut lines = BufReader::new(process.0.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let found = lines.find_map(|line| find(&line).map(String::from)).expect("it ended before it was ready");
        (process, found)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub struct Browser {
    session: String,
    pub downloads: TempDir,
    _driver: Process,
}

impl Browser {
    pub fn is_installed() -> bool {
        let driver = if *IS_FIREFOX { "geckodriver" } else { "chromedriver" };
        Command::new(driver).arg("--version").output().is_ok_and(|output| output.status.success())
    }

    pub fn open(address: &str) -> Self {
        let downloads = tempfile::tempdir().unwrap();
        let ((driver, port), options) =
            if *IS_FIREFOX { firefox(downloads.path()) } else { chromium(downloads.path()) };
        let sessions = format!("http://127.0.0.1:{port}/session");
        let created = post(&sessions, &json!({ "capabilities": { "alwaysMatch": options } }));
        let browser = Self {
            session: format!("{sessions}/{}", created["sessionId"].as_str().unwrap()),
            downloads,
            _driver: driver,
        };
        browser.call("url", json!({ "url": address }));
        browser
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.call("execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    pub fn text(&self, id: &str) -> String {
        self.evaluate(&format!("document.getElementById('{id}').textContent")).as_str().unwrap().into()
    }

    pub fn click(&self, selector: &str) {
        self.call(&format!("{}/click", self.element(selector)), json!({}));
    }

    /// Clicks `[x, y]` pixels from the middle of an element.
    pub fn click_at(&self, selector: &str, offset: [i32; 2]) {
        let actions = self.stroke(selector, 0, &[offset]);
        self.call("actions", json!({ "actions": [{ "type": "pointer", "id": "mouse", "actions": actions }] }));
    }

    /// Moves fingers together, each along a path of pixels from the middle of an element.
    pub fn touch(&self, selector: &str, paths: &[&[[i32; 2]]]) {
        let fingers = paths.iter().enumerate().map(|(index, path)| {
            let (id, actions) = (format!("finger {index}"), self.stroke(selector, 0, path));
            json!({ "type": "pointer", "id": id, "parameters": { "pointerType": "touch" }, "actions": actions })
        });
        self.call("actions", json!({ "actions": Vec::from_iter(fingers) }));
    }

    /// Presses the keys in order, and then lets them go.
    pub fn press(&self, keys: &[char]) {
        let actions =
            ["keyDown", "keyUp"].map(|kind| keys.iter().map(move |key| json!({ "type": kind, "value": key })));
        let actions = Vec::from_iter(actions.into_iter().flatten());
        self.call("actions", json!({ "actions": [{ "type": "key", "id": "keyboard", "actions": actions }] }));
    }

    /// What the clipboard holds.
    pub fn paste(&self) -> String {
        self.evaluate("document.body.appendChild(document.createElement('textarea')).focus()");
        self.press(&[key::CONTROL, 'v']);
        wait_until("it is pasted", || self.evaluate("document.activeElement.value") != "");
        let text = self.evaluate("document.activeElement.value");
        self.evaluate("document.activeElement.remove()");
        text.as_str().unwrap().into()
    }

    /// What a screen reader calls an element.
    pub fn accessible_name(&self, selector: &str) -> Value {
        let address = format!("{}/{}/computedlabel", self.session, self.element(selector));
        value_of(&address, HTTP.get(&address).call().unwrap())
    }

    /// Presses a mouse button in the middle of an element, moves it by `[x, y]` pixels, and lets go.
    pub fn drag(&self, selector: &str, button: u8, offset: [i32; 2]) {
        let actions = self.stroke(selector, button, &[[0, 0], offset]);
        self.call("actions", json!({ "actions": [{ "type": "pointer", "id": "mouse", "actions": actions }] }));
    }

    pub fn scroll(&self, selector: &str, pixels: i32) {
        let scroll =
            json!({ "type": "scroll", "origin": self.find(selector), "x": 0, "y": 0, "deltaX": 0, "deltaY": pixels });
        self.call("actions", json!({ "actions": [{ "type": "wheel", "id": "wheel", "actions": [scroll] }] }));
    }

    /// Uncaught exceptions, failed requests and breaches of the page's security policy.
    pub fn complaints(&self) -> Value {
        self.call("se/log", json!({ "type": "browser" }))
    }

    /// Whether [`Self::complaints`] can be had. geckodriver keeps no log of them.
    pub fn hears_complaints() -> bool {
        !*IS_FIREFOX
    }

    /// A pointer's actions: it goes down at the path's start, and up at its end.
    fn stroke(&self, selector: &str, button: u8, path: &[[i32; 2]]) -> Vec<Value> {
        let origin = self.find(selector);
        let mut actions = Vec::from_iter(
            path.iter().map(|[x, y]| json!({ "type": "pointerMove", "origin": origin, "x": x, "y": y })),
        );
        actions.insert(1, json!({ "type": "pointerDown", "button": button }));
        actions.push(json!({ "type": "pointerUp", "button": button }));
        actions
    }

    /// Its path within the session.
    fn element(&self, selector: &str) -> String {
        let element = self.find(selector);
        format!("element/{}", element.as_object().and_then(|fields| fields.values().next()?.as_str()).unwrap())
    }

    fn find(&self, selector: &str) -> Value {
        self.call("element", json!({ "using": "css selector", "value": selector }))
    }

    fn call(&self, command: &str, parameters: Value) -> Value {
        post(&format!("{}/{command}", self.session), &parameters)
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = HTTP.delete(&self.session).call();
    }
}

/// A running driver with its port, and the capabilities to ask of it.
type Driver = ((Process, String), Value);

fn chromium(downloads: &Path) -> Driver {
    let driver = Process::start(Command::new("chromedriver").arg("--port=0"), |line| {
        line.split_once("started successfully on port ").map(|(_, port)| port.trim_end_matches('.'))
    });
    let args = [
        "--headless",
        "--window-size=1000,700",
        "--disable-gpu",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        // Containers have no user namespaces for its sandbox, and little shared memory.
        "--no-sandbox",
        "--disable-dev-shm-usage",
    ];
    let options = json!({ "args": args, "prefs": { "download.default_directory": downloads } });
    (driver, json!({ "goog:chromeOptions": options, "goog:loggingPrefs": { "browser": "SEVERE" } }))
}

fn firefox(downloads: &Path) -> Driver {
    let driver = Process::start(Command::new("geckodriver").args(["--port=0", "--websocket-port=0"]), |line| {
        line.split_once("Listening on 127.0.0.1:").map(|(_, port)| port)
    });
    let prefs = json!({
        "browser.download.dir": downloads,
        "browser.download.folderList": 2,
        // No requests of its own, and no name to send one to.
        "network.captive-portal-service.enabled": false,
        "network.connectivity-service.enabled": false,
        "network.dns.disabled": true,
        "network.proxy.type": 0,
        "network.trr.mode": 5,
    });
    (
        driver,
        json!({ "moz:firefoxOptions": { "args": ["--headless", "--width=1000", "--height=700"], "prefs": prefs } }),
    )
}

fn post(address: &str, parameters: &Value) -> Value {
    value_of(address, HTTP.post(address).content_type("application/json").send(parameters.to_string()).unwrap())
}

fn value_of(address: &str, mut response: ureq::http::Response<ureq::Body>) -> Value {
    let mut answer: Value = serde_json::from_slice(&response.body_mut().read_to_vec().unwrap()).unwrap();
    assert!(response.status().is_success(), "{address}: {answer}");
    answer["value"].take()
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(30));
    }
}
