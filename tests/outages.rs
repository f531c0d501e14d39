//! The API while a store is down, and while its own processes are killed or frozen.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures_util::future::join_all;
use jobline_faults::proxy::Proxy;
use jobline_faults::servers::Postgres;
use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};
use testsite::{Book, Site};

use crate::harness::{DEADLINE, Process, Server, Setup, assert_problem, eventually, until};

on_both_setups!(whatever_got_202_finishes_though_servers_are_killed_and_frozen);

const ROUTES: [&str; 3] = ["/api/jobs", "/api/workflows", "/api/tasks"];

/// A server, a worker, and a site for their tasks.
struct Service {
    server: Server,
    site: Site,
    worker: Process,
    submissions: Cell<usize>,
}

impl Service {
    async fn start(setup: &mut Setup) -> Self {
        let (server, site) = (setup.serve_jobs("").await, Site::start().await);
        Self { server, site, worker: setup.worker(&[]), submissions: Cell::new(0) }
    }

    fn body(&self, route: &str) -> Value {
        let number = self.submissions.replace(self.submissions.get() + 1);
        match route {
            "/api/jobs" => json!({ "kind": "echo" }),
            "/api/workflows" => {
                json!({ "steps": [{ "id": "a", "kind": "echo" }, { "id": "b", "kind": "echo", "after": ["a"] }] })
            }
            _ => json!({ "url": self.site.publish(Book { path: format!("/book/{number}/"), ..Book::new(3) }).url }),
        }
    }

    /// Submits one piece of work of each sort, and sees them all succeed.
    async fn assert_works(&mut self) {
        eventually("readiness", async || self.get("/readyz").await.error_for_status().ok()).await;
        for route in ROUTES {
            let body = self.body(route);
            // Each connection that the outage broke may fail one request.
            let accepted = async || Some(self.server.post(route, body.clone()).await).filter(|answer| answer.0 == 202);
            let (_, answer) = eventually("the work to be accepted", accepted).await;
            succeeds(&self.server, &format!("{route}/{}", answer["id"].as_str().unwrap())).await;
        }
        assert!(self.server.process.is_running() && self.worker.is_running());
    }

    async fn assert_refuses(&self) {
        // For this long, the last answer of a store still stands.
        tokio::time::sleep(Duration::from_millis(20)).await;
        let posts = ROUTES.map(|route| self.server.request(Method::POST, route).json(&self.body(route)).send());
        let (answers, ready) = tokio::join!(join_all(posts), self.get("/readyz"));
        assert_eq!(ready.headers()["x-request-id"], "probe-7");
        for answer in answers.into_iter().map(Result::unwrap).chain([ready]) {
            assert!(answer.headers().contains_key("retry-after"), "{answer:?}");
            assert_problem(answer, 503, "unavailable").await;
        }
        assert_eq!(self.get("/healthz").await.status(), 200);
        assert!(self.server.process.stderr().contains("request_id=probe-7"));
    }

    async fn assert_refuses_while_stalled(&self, proxy: &Proxy) {
        tokio::select! {
            biased;
            () = proxy.stall(DEADLINE) => panic!("no answer came during the stall"),
            () = self.assert_refuses() => {}
        }
    }

    async fn get(&self, path: &str) -> reqwest::Response {
        self.server.request(Method::GET, path).header("x-request-id", "probe-7").send().await.unwrap()
    }
}

/// Waits for the job, workflow or task at `path`. One that is unknown fails the test.
async fn succeeds(server: &Server, path: &str) {
    eventually(path, async || {
        let answer = server.request(Method::GET, path).send().await.unwrap();
        assert_ne!(answer.status(), 404, "{path} was accepted and is lost");
        let work: Value = answer.json().await.unwrap();
        (work["state"] == "succeeded" || work["status"] == "completed").then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_stopped_or_stalled_postgres_gives_503_until_it_is_back() {
    let (mut setup, mut postgres) = (Setup::embedded(), Postgres::start(&std::env::temp_dir(), None).await.unwrap());
    let (proxy, _redis) = (Proxy::start(postgres.port).await.unwrap(), setup.own_redis().await);
    setup.set_env("NOVELSYNC_DATABASE_URL", Postgres::url_at(proxy.port));
    let mut service = Service::start(&mut setup).await;
    service.assert_works().await;

    postgres.crash().await.unwrap();
    service.assert_refuses().await;
    postgres.revive().await.unwrap();
    service.assert_works().await;

    service.assert_refuses_while_stalled(&proxy).await;
    service.assert_works().await;
}

#[tokio::test]
async fn a_stopped_or_stalled_redis_gives_503_and_nothing_is_recorded() {
    let mut setup = Setup::postgres().await;
    let mut redis = setup.own_redis().await;
    let proxy = Proxy::start(redis.port).await.unwrap();
    setup.set_env("NOVELSYNC_REDIS_URL", format!("redis://127.0.0.1:{}", proxy.port));
    let mut service = Service::start(&mut setup).await;
    service.assert_works().await;

    redis.kill().await.unwrap();
    service.assert_refuses().await;
    redis.revive().await.unwrap();
    service.assert_works().await;

    service.assert_refuses_while_stalled(&proxy).await;
    service.assert_works().await;

    assert_eq!(service.server.get("/api/workflows").await.as_array().unwrap().len(), 3 * 2);
    service.worker.stop().await.ok();
    let echoes = r#"jobline_attempts_total{queue="default",kind="echo",outcome="done"} 9"#;
    let metrics = service.server.request(Method::GET, "/metrics").send().await.unwrap().text().await.unwrap();
    assert!(metrics.lines().any(|line| line == echoes), "{metrics}");
}

async fn whatever_got_202_finishes_though_servers_are_killed_and_frozen(mut setup: Setup) {
    let steady = Service::start(&mut setup).await;
    let accepted = RefCell::new(Vec::new());
    for round in 0..4 {
        // Half of them run jobs too, and so die with leases in hand.
        let victim = setup.serve(if round < 2 { &["--no-workers"] } else { &[] }).await;
        let more = async |count| {
            let wanted = accepted.borrow().len() + count;
            until("submissions", || accepted.borrow().len() >= wanted).await;
        };
        let faults = async {
            more(5).await;
            if round % 2 == 1 {
                victim.process.signal(Signal::STOP);
                tokio::time::sleep(Duration::from_secs(2)).await;
                victim.process.signal(Signal::CONT);
                more(5).await;
            }
            victim.process.signal(Signal::KILL);
        };
        let stream = async |route| {
            while let Ok(answer) = victim.request(Method::POST, route).json(&steady.body(route)).send().await {
                let location = answer.headers().get("location").filter(|_| answer.status() == 202);
                accepted.borrow_mut().extend(location.map(|path| path.to_str().unwrap().to_owned()));
            }
        };
        tokio::join!(faults, join_all(ROUTES.map(&stream)));
    }
    for path in accepted.take() {
        succeeds(&steady.server, &path).await;
    }
}
