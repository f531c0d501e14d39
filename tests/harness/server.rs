//! The API server, and talking to it.

use jobline_faults::servers::free_port;
use reqwest::{Client, Method, RequestBuilder, Response};
use serde_json::{Value, json};

use super::{Epub, Process, Setup, TOKEN, eventually};

/// A running `novelsync serve`.
pub struct Server {
    pub process: Process,
    /// Without a slash at its end.
    pub url: String,
    /// Sends no token.
    pub client: Client,
}

impl Server {
    pub(super) async fn start(setup: &Setup, args: &[&str]) -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        let mut process = setup.spawn(&[&["serve", "--listen", &address], args].concat());
        let (url, client) = (format!("http://{address}"), Client::builder().no_proxy().build().unwrap());
        eventually("the server to answer", async || {
            assert!(process.is_running(), "the server ended");
            client.get(format!("{url}/healthz")).send().await.ok()
        })
        .await;
        Self { process, url, client }
    }

    /// A request with the token.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url)).bearer_auth(TOKEN)
    }

    /// The JSON of a successful GET.
    pub async fn get(&self, path: &str) -> Value {
        let response = self.request(Method::GET, path).send().await.unwrap();
        response.error_for_status().unwrap().json().await.unwrap()
    }

    /// The status of a POST, and its JSON if it has any.
    pub async fn post(&self, path: &str, body: Value) -> (u16, Value) {
        let response = self.request(Method::POST, path).json(&body).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap_or_default())
    }

    /// Submits a novel, and gives the task's id.
    pub async fn submit(&self, url: &str) -> String {
        let (status, body) = self.post("/api/tasks", json!({ "url": url })).await;
        assert_eq!(status, 202, "{body}");
        body["id"].as_str().unwrap().to_owned()
    }

    /// Waits for a task to end, and gives its last state.
    pub async fn finished(&self, task: &str) -> Value {
        eventually("the task to end", async || {
            let task = self.get(&format!("/api/tasks/{task}")).await;
            (task["status"] != "pending" && task["status"] != "processing").then_some(task)
        })
        .await
    }

    /// Downloads the book of a task.
    pub async fn book(&self, task: &Value) -> Epub {
        let path = format!("/api/novels/{}/export.epub", task["novel_id"].to_string().trim_matches('"'));
        let response = self.request(Method::GET, &path).send().await.unwrap();
        Epub::read(&response.error_for_status().unwrap().bytes().await.unwrap())
    }
}

/// Asserts a problem document with this status, whose detail holds `cause`.
pub async fn assert_problem(response: Response, status: u16, cause: &str) {
    assert_eq!(response.status(), status, "{cause}");
    assert_eq!(response.headers()["content-type"], "application/problem+json");
    let problem: Value = response.json().await.unwrap();
    assert!(problem["status"] == status && problem["detail"].as_str().unwrap().contains(cause), "{problem}");
}

/// Makes a GET the handshake of a WebSocket.
pub fn as_websocket(request: RequestBuilder) -> RequestBuilder {
    request
        .header("connection", "upgrade")
        .header("upgrade", "websocket")
        .header("sec-websocket-version", "13")
        .header("sec-websocket-key", "AAAAAAAAAAAAAAAAAAAAAA==")
}
