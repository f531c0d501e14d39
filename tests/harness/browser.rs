//! Chromium, driven over WebDriver.

use std::process::Command;

use base64::Engine;
use jobline_faults::servers::free_port;
use reqwest::Client;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Process, Server, TOKEN, eventually};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server \
                     --remote-debugging-pipe";
/// The Enter key.
pub const ENTER: &str = "\u{e007}";

/// Dropping it ends the driver. Chromium then finds its pipe closed, and ends too.
pub struct Browser {
    _driver: Process,
    /// Holds the profile and the downloads.
    pub folder: TempDir,
    client: Client,
    session: String,
    site: String,
}

impl Browser {
    pub async fn start(server: &Server) -> Self {
        let (port, folder, client) = (free_port(), tempfile::tempdir().unwrap(), server.client.clone());
        let mut command = Command::new("chromedriver");
        command.arg(format!("--port={port}")).env("TMPDIR", folder.path());
        let (driver, url) = (Process::start(command), format!("http://127.0.0.1:{port}"));
        eventually("the driver", async || client.get(format!("{url}/status")).send().await.ok()).await;

        let mut args: Vec<_> = FLAGS.split_whitespace().collect();
        args.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        // Chromium refuses to run as root with its sandbox on.
        args.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let options = json!({ "args": args, "prefs": { "download.default_directory": folder.path() } });
        let wanted = json!({ "goog:chromeOptions": options, "goog:loggingPrefs": { "browser": "SEVERE" } });
        let mut browser = Self { _driver: driver, folder, client, session: url + "/session", site: server.url.clone() };
        let started = browser.post("", json!({ "capabilities": { "alwaysMatch": wanted } })).await;
        browser.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        browser.resize(1200, 800).await;
        browser
    }

    /// A browser that has followed the link which `serve` prints.
    pub async fn signed_in(server: &Server) -> Self {
        let browser = Self::start(server).await;
        browser.open(&format!("/sign-in#{TOKEN}")).await;
        browser.sees("h1", "Library").await;
        browser
    }

    async fn call(&self, path: &str, body: Value) -> Result<Value, Value> {
        let response = self.client.post(format!("{}{path}", self.session)).json(&body).send().await.unwrap();
        let (succeeded, value) =
            (response.status().is_success(), response.json::<Value>().await.unwrap()["value"].take());
        if succeeded { Ok(value) } else { Err(value) }
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        self.call(path, body).await.unwrap()
    }

    async fn devtools(&self, command: &str, params: Value) -> Value {
        self.post("/goog/cdp/execute", json!({ "cmd": command, "params": params })).await
    }

    pub async fn open(&self, path: &str) {
        self.post("/url", json!({ "url": format!("{}{path}", self.site) })).await;
    }

    /// The value of a JavaScript expression, or null if it throws or the page is changing.
    pub async fn eval(&self, expression: &str) -> Value {
        self.call("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
            .await
            .unwrap_or_default()
    }

    pub async fn until(&self, condition: &str) {
        eventually(condition, async || (self.eval(condition).await == true).then_some(())).await;
    }

    /// Waits for an element with this text in it.
    pub async fn sees(&self, selector: &str, text: &str) {
        let (selector, text) = (json!(selector), json!(text));
        self.until(&format!("[...document.querySelectorAll({selector})].some(e => e.textContent.includes({text}))"))
            .await;
    }

    pub async fn click(&self, selector: &str) {
        self.act(selector, "click", json!({})).await;
    }

    pub async fn type_into(&self, selector: &str, keys: &str) {
        self.act(selector, "value", json!({ "text": keys })).await;
    }

    /// Tries until the element is there and takes it.
    async fn act(&self, selector: &str, action: &str, body: Value) {
        eventually(selector, async || {
            let found = self.call("/element", json!({ "using": "css selector", "value": selector })).await.ok()?;
            let element = found.as_object()?.values().next()?.as_str()?;
            self.call(&format!("/element/{element}/{action}"), body.clone()).await.ok()
        })
        .await;
    }

    pub async fn confirm(&self) {
        eventually("a question", async || self.call("/alert/accept", json!({})).await.ok()).await;
    }

    async fn resize(&self, width: u32, height: u32) {
        let size = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", size).await;
    }

    /// Asserts that the page fits a desktop and a phone, and that no script or policy has complained.
    /// With `SCREENSHOTS` set to a folder, it saves both views there.
    pub async fn inspect(&self, name: &str) {
        for (device, width) in [("phone", 375), ("desktop", 1200)] {
            self.resize(width, 800).await;
            let overflow =
                self.eval("document.documentElement.scrollWidth - document.documentElement.clientWidth").await;
            if let Ok(folder) = std::env::var("SCREENSHOTS") {
                let shot = self.devtools("Page.captureScreenshot", json!({})).await;
                let png = base64::prelude::BASE64_STANDARD.decode(shot["data"].as_str().unwrap()).unwrap();
                std::fs::write(format!("{folder}/{name}-{device}.png"), png).unwrap();
            }
            assert_eq!(overflow, 0, "{name} is too wide for a {device}");
        }
        let log = self.post("/se/log", json!({ "type": "browser" })).await;
        let complaints: Vec<_> = log.as_array().unwrap().iter().filter(|entry| entry["source"] != "network").collect();
        assert!(complaints.is_empty(), "{name}: {complaints:?}");
    }
}
