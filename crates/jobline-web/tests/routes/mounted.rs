//! An app to test. Its jobs run only when the test drains the queue.

use jobline::schedule::{Schedule, Schedules};
use jobline::testing::TestQueue;
use jobline::{Job, JobResult, Jobs, NewJob, Options, Outcome, Run};
use jobline_web::Web;
use reqwest::{Client, Method, RequestBuilder};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

/// Its result is the text of its payload.
#[derive(Serialize, Deserialize)]
pub struct Echo(pub Box<RawValue>);

impl Job for Echo {
    const NAME: &'static str = "echo";
    type Context = ();

    async fn run(&self, _: &(), _: &Run) -> JobResult {
        Outcome::result(self.0.get())
    }
}

/// Its error is its payload.
#[derive(Serialize, Deserialize)]
pub struct Fail(pub String);

impl Job for Fail {
    const NAME: &'static str = "fail";
    type Context = ();

    async fn run(&self, _: &(), _: &Run) -> JobResult {
        Ok(Outcome::give_up(self.0.clone()))
    }
}

pub struct Mounted {
    pub queue: TestQueue,
    pub origin: String,
    client: Client,
}

impl Mounted {
    pub async fn start() -> Self {
        let queue = TestQueue::new(Jobs::new().register::<Echo>(()).register::<Fail>(())).await;
        let accept = |web: Web, kind| web.accept(kind, move |payload| NewJob::raw(kind, payload, Options::new()));
        let schedules = Schedules::new().with("sweep", Schedule::command("hourly", ["true"]).unwrap()).unwrap();
        let web = ["echo", "fail"].into_iter().fold(Web::new(&queue).schedules(schedules), accept);
        let app = axum::Router::new().nest("/ops", web.router());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, app).into_future());
        Self { queue, origin, client: Client::builder().no_proxy().build().unwrap() }
    }

    /// `call` is a method, a space and a path.
    pub fn request(&self, call: &str) -> RequestBuilder {
        let (method, path) = call.split_once(' ').unwrap();
        self.client.request(method.parse::<Method>().unwrap(), format!("{}/ops{path}", self.origin))
    }

    /// The text of a successful answer.
    pub async fn text(&self, call: &str) -> String {
        self.request(call).send().await.unwrap().error_for_status().unwrap().text().await.unwrap()
    }

    pub async fn json(&self, call: &str) -> Value {
        serde_json::from_str(&self.text(call).await).unwrap()
    }

    /// Gives the path of the new job or workflow.
    pub async fn submit(&self, path: &str, body: impl ToString) -> String {
        let response = self.request(&format!("POST {path}")).body(body.to_string()).send().await.unwrap();
        assert_eq!(response.status(), 202, "{}", response.text().await.unwrap());
        let location = response.headers()["location"].to_str().unwrap().to_owned();
        let path = format!("{path}/{}", response.json::<Value>().await.unwrap()["id"].as_str().unwrap());
        assert_eq!(location, format!("/ops{path}"));
        path
    }

    /// Asserts a problem document with this status, whose detail holds `cause`.
    pub async fn refuses(&self, call: &str, body: impl ToString, status: u16, cause: &str) {
        let response = self.request(call).body(body.to_string()).send().await.unwrap();
        assert_eq!(response.status(), status, "{call}: {cause}");
        assert_eq!(response.headers()["content-type"], "application/problem+json");
        let problem: Value = response.json().await.unwrap();
        assert!(problem["status"] == status && problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
}
