//! What a client may ask of the server. It runs under a cap on memory and processor time.

use std::time::Duration;

use reqwest::Method;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::harness::{DEADLINE, Server, Setup, TOKEN, as_websocket, assert_problem, eventually};

const HEALTH: &str = "GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n";

async fn connect(server: &Server) -> TcpStream {
    TcpStream::connect(server.url.trim_start_matches("http://")).await.unwrap()
}

/// Sends this, and gives all that the server says before it closes the connection.
async fn exchange(server: &Server, request: &str) -> String {
    let (mut stream, mut answer) = (connect(server).await, Vec::new());
    // A server that refuses early resets the connection.
    let _ = stream.write_all(request.as_bytes()).await;
    let _ = tokio::time::timeout(DEADLINE, stream.read_to_end(&mut answer)).await.unwrap();
    String::from_utf8(answer).unwrap()
}

fn head(call: &str, more: &str) -> String {
    format!("{call} HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\n{more}\r\n\r\n")
}

#[track_caller]
fn assert_refusal(answer: String, status: u16, limit: &str) {
    assert!(answer.starts_with(&format!("HTTP/1.1 {status}")) && answer.contains(limit), "{limit}: {answer}");
}

fn allow_many_sockets() {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
}

#[tokio::test]
async fn an_oversized_head_or_body_is_refused_whether_or_not_its_length_is_declared() {
    let setup = Setup::embedded().capped(250);
    let server = setup.serve(&["--no-workers"]).await;
    let chunked =
        |call, bytes| head(call, "Transfer-Encoding: chunked") + &format!("{bytes:x}\r\n{}", "x".repeat(bytes));
    for (request, status, limit) in [
        (head("POST /api/tasks", "Content-Length: 99999999999"), 413, "limit of 16777216 bytes"),
        (chunked("POST /api/jobs", (16 << 20) + 1), 413, "limit of 16777216 bytes"),
        (chunked("PUT /api/novels/1/cover", (16 << 20) + 1), 413, "limit of 16777216 bytes"),
        (chunked("POST /sign-in", 4097), 413, "limit of 4096 bytes"),
        (head("GET /", &format!("Cookie: {}", "x".repeat(300 << 10))), 431, "Too Large"),
    ] {
        assert_refusal(exchange(&server, &request).await, status, limit);
    }
}

#[tokio::test]
async fn oversized_or_deep_work_is_refused_with_the_limit_and_nothing_is_stored() {
    let mut setup = Setup::embedded().capped(250);
    let server = setup.serve_jobs("").await;
    let job = |payload: String| format!(r#"{{"kind": "echo", "payload": {payload}}}"#);
    let step = |n: u32| json!({ "id": n.to_string(), "kind": "echo", "after": [((n + 1) % 20_000).to_string()] });
    for (route, body, limit) in [
        ("/api/jobs", job("[".repeat(5_000_000)), "limit of 100 levels"),
        ("/api/jobs", job(json!("x".repeat(4 << 20)).to_string()), "limit of 4194304"),
        ("/api/jobs", json!({ "kind": "echo", "unique_key": "k".repeat(256) }).to_string(), "255 bytes"),
        ("/api/workflows", json!({ "steps": Vec::from_iter((0..20_000).map(step)) }).to_string(), "cycle"),
        ("/api/tasks", json!({ "url": "a".repeat(1 << 20) }).to_string(), "limit of 4096 bytes"),
        ("/api/novels", json!({ "urls": vec!["http://127.0.0.1:1/"; 1001] }).to_string(), "1000"),
    ] {
        assert_problem(server.request(Method::POST, route).body(body).send().await.unwrap(), 422, limit).await;
    }
    assert_eq!(server.get("/api/queues").await, json!([]));
}

#[tokio::test]
async fn a_job_that_prints_without_end_fails_at_the_limit_of_a_result() {
    let mut setup = Setup::embedded().capped(250);
    let server = setup.serve_jobs("jobs.flood.command = ['yes']").await;
    let id = server.job("flood", json!({})).await;
    setup.worker(&["--once"]).wait().await.ok();
    assert!(server.job_is(&id, "failed").await["error"].as_str().unwrap().contains("limit of 1048576 bytes"));
}

#[tokio::test]
async fn a_request_that_never_ends_is_cut_off() {
    let mut setup = Setup::embedded().capped(250);
    setup.speed_up_time(20);
    let server = setup.serve(&["--no-workers"]).await;
    for call in ["POST /api/jobs", "PUT /api/novels/1/cover", "POST /sign-in"] {
        assert_refusal(exchange(&server, &head(call, "Content-Length: 9")).await, 408, "limit of 60 seconds");
    }
    assert_eq!(exchange(&server, "GET /healthz HTTP/1.1\r\nAccept: ").await, "");
}

#[tokio::test]
async fn connections_past_the_limit_are_refused_until_others_close() {
    allow_many_sockets();
    let setup = Setup::embedded().capped(500);
    let (server, mut idle) = (setup.serve(&["--no-workers"]).await, Vec::new());
    let refusal = loop {
        for _ in 0..100 {
            idle.push(connect(&server).await);
        }
        // Connections are accepted in order, so this also keeps the kernel's backlog from filling.
        let answer = exchange(&server, HEALTH).await;
        if !answer.starts_with("HTTP/1.1 200") || idle.len() > 15_000 {
            break answer;
        }
    };
    assert_refusal(refusal, 503, "limit of 10000 connections");
    assert!(idle.len() >= 10_000);
    idle.truncate(9000);
    eventually("room", async || exchange(&server, HEALTH).await.starts_with("HTTP/1.1 200").then_some(())).await;
}

#[tokio::test]
async fn websockets_past_the_limit_are_refused_and_a_long_message_ends_one() {
    allow_many_sockets();
    let setup = Setup::embedded().capped(300);
    let server = setup.serve(&["--no-workers"]).await;
    let path = format!("/api/tasks/{}/events", server.submit("http://127.0.0.1:1/book").await);
    let open = async || as_websocket(server.request(Method::GET, &path)).send().await.unwrap();
    let mut sockets = Vec::new();
    for _ in 0..10 {
        for answer in futures_util::future::join_all([(); 100].map(|()| open())).await {
            sockets.push(answer.upgrade().await.unwrap());
        }
    }
    assert_problem(open().await, 429, "limit of 1000 WebSockets").await;

    // The head of a masked text frame of 5,000 bytes.
    sockets[0].write_all(&[0x81, 0xfe, 0x13, 0x88, 0, 0, 0, 0]).await.unwrap();
    eventually("a free seat", async || {
        tokio::time::sleep(Duration::from_millis(100)).await;
        (open().await.status() == 101).then_some(())
    })
    .await;
}
