//! Headless Chromium, driven through chromedriver with the W3C WebDriver protocol.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use ureq::Agent;

/// Never goes through a proxy, and takes any status for an answer.
pub static HTTP: LazyLock<Agent> =
    LazyLock::new(|| Agent::config_builder().proxy(None).http_status_as_error(false).build().into());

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
    _driver: Process,
}

impl Browser {
    pub fn is_installed() -> bool {
        Command::new("chromedriver").arg("--version").output().is_ok_and(|output| output.status.success())
    }

    pub fn open(address: &str) -> Self {
        let (driver, port) = Process::start(Command::new("chromedriver").arg("--port=0"), |line| {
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
        let options = json!({ "goog:chromeOptions": { "args": args }, "goog:loggingPrefs": { "browser": "SEVERE" } });
        let sessions = format!("http://127.0.0.1:{port}/session");
        let created = post(&sessions, &json!({ "capabilities": { "alwaysMatch": options } }));
        let browser =
            Self { session: format!("{sessions}/{}", created["sessionId"].as_str().unwrap()), _driver: driver };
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
        let element = self.find(selector);
        let id = element.as_object().and_then(|fields| fields.values().next()?.as_str()).unwrap();
        self.call(&format!("element/{id}/click"), json!({}));
    }

    /// Presses a mouse button in the middle of an element, moves it by `[x, y]` pixels, and lets go.
    pub fn drag(&self, selector: &str, button: u8, [x, y]: [i32; 2]) {
        let actions = json!([
            { "type": "pointerMove", "origin": self.find(selector), "x": 0, "y": 0 },
            { "type": "pointerDown", "button": button },
            { "type": "pointerMove", "origin": "pointer", "x": x, "y": y },
            { "type": "pointerUp", "button": button },
        ]);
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

fn post(address: &str, parameters: &Value) -> Value {
    let mut response = HTTP.post(address).send(parameters.to_string()).unwrap();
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
