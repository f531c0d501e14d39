//! `novelsync serve`: tasks over HTTP, errors and stopping.

use std::time::Duration;

use futures_util::StreamExt;
use reqwest::Method;
use serde_json::{Value, json};
use testsite::{Book, Reply, Site};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::harness::{Setup, TOKEN, assert_problem, eventually, until};

on_both_setups!(a_task_waits_for_a_worker_and_reports_over_a_websocket, a_task_is_listed_joined_and_cancelled);

async fn a_task_waits_for_a_worker_and_reports_over_a_websocket(setup: Setup) {
    let (site, server) = (Site::start().await, setup.serve(&["--no-workers"]).await);
    let novel = site.publish(Book::new(30));
    let id = server.submit(&format!("  {} \n", novel.url.trim_start_matches("http://"))).await;
    let mut request =
        format!("{}/api/tasks/{id}/events", server.url.replace("http", "ws")).into_client_request().unwrap();
    request.headers_mut().insert("authorization", format!("Bearer {TOKEN}").parse().unwrap());
    let (socket, _) = tokio_tungstenite::connect_async(request).await.unwrap();
    let events = socket.filter_map(async |message| serde_json::from_slice::<Value>(&message.unwrap().into_data()).ok());
    let mut events = std::pin::pin!(events);
    assert_eq!(events.next().await.unwrap()["status"], "pending");
    assert_eq!(site.take_paths(), [""; 0]);

    let _worker = setup.worker(&[]);
    let rest: Vec<_> = events.collect().await;
    assert!(rest.windows(2).all(|pair| pair[0] != pair[1]));
    let task = server.get(&format!("/api/tasks/{id}")).await;
    assert_eq!(rest.last(), Some(&task));
    let figures = ["status", "processed_items", "total_items", "progress_percentage"].map(|key| &task[key]);
    assert_eq!(json!(figures), json!(["completed", 30, 30, 100]));
}

async fn a_task_is_listed_joined_and_cancelled(setup: Setup) {
    let (site, server) = (Site::start().await, setup.serve(&["--no-workers"]).await);
    let (older, newer) = (server.submit(&site.url("/a/")).await, server.submit(&site.url("/b/")).await);
    assert_eq!(
        server.post("/api/tasks", json!({ "url": site.url("/a/") })).await.1,
        json!({ "id": older, "joined": true })
    );
    assert_eq!(server.get("/api/tasks?limit=1").await[0]["id"], newer);
    assert_eq!(server.get(&format!("/api/tasks?before={newer}")).await[0]["id"], older);
    for _ in 0..2 {
        let cancelled = server.request(Method::DELETE, &format!("/api/tasks/{older}")).send().await.unwrap();
        assert_eq!(cancelled.json::<Value>().await.unwrap()["status"], "cancelled");
    }
}

#[tokio::test]
async fn every_error_is_a_problem_document_that_names_its_cause() {
    let mut setup = Setup::embedded();
    setup.configure("fetch.allow_private = []");
    let server = setup.serve(&["--no-workers"]).await;
    let unknown = format!("/api/tasks/{:032}", 7);
    for (method, path, body, status, cause) in [
        (Method::POST, "/api/tasks", r#"{"url": " "}"#, 422, "is empty"),
        (Method::POST, "/api/tasks", r#"{"url": "ftp://books.example/"}"#, 422, "http://"),
        (Method::POST, "/api/tasks", r#"{"url": "http://127.0.0.1:1/"}"#, 422, "allow_private"),
        (Method::POST, "/api/tasks", r#"{"url": 7}"#, 422, "url: invalid type"),
        (Method::POST, "/api/tasks", "{}", 422, "`url`"),
        (Method::POST, "/api/tasks", "url=x", 400, "JSON"),
        (Method::POST, "/api/jobs", r#"{"kind": "sync-task"}"#, 422, "unknown kind"),
        (Method::GET, "/api/tasks?limit=many", "", 400, "limit"),
        (Method::GET, "/api/tasks/7", "", 404, "not an id"),
        (Method::GET, &unknown, "", 404, "no task"),
        (Method::GET, "/api/nothing", "", 404, "nothing at this path"),
        (Method::PUT, "/api/tasks", "", 405, "method"),
        (Method::POST, "/healthz", "", 405, "method"),
    ] {
        assert_problem(server.request(method, path).body(body).send().await.unwrap(), status, cause).await;
    }
    assert_problem(server.client.get(&server.url).send().await.unwrap(), 401, "Bearer").await;
}

#[tokio::test]
async fn the_server_outlives_a_restart_of_workers_and_lets_jobs_finish_at_a_stop() {
    let (setup, site) = (Setup::embedded(), Site::start().await);
    let server = setup.serve(&[]).await;
    let worker = async || server.get("/api/workers").await[0]["id"].as_str().map(str::to_owned);
    let first = eventually("a worker", worker).await;
    assert_eq!(server.post("/api/workers/restart", json!({})).await.0, 204);
    eventually("a new worker", async || worker().await.filter(|id| *id != first)).await;

    let novel = site.publish(Book::new(1));
    let chapter = novel.chapter_path(1);
    site.set(&chapter, Reply::html(novel.book().page(&chapter).unwrap()).after(Duration::from_secs(1)));
    let task = server.submit(&novel.url).await;
    until("the chapter to be asked for", || site.hits(&chapter) == 1).await;
    server.process.stop().await.ok();
    assert_eq!(setup.serve(&[]).await.finished(&task).await["status"], "completed");
    assert_eq!(site.hits(&chapter), 1);
}

#[tokio::test]
async fn a_port_in_use_is_named() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    Setup::embedded().run(&["serve", "--listen", &port]).await.fails(&format!("cannot listen on \"{port}\""));
}
