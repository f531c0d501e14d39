//! Alerts, `doctor`, logs, and what systemd is told.

use serde_json::{Value, json};
use testsite::{Book, Reply, Site};

use crate::harness::{Setup, until};

on_both_setups!(
    a_stuck_task_is_told_of_once_and_moves_to_the_retry_queue,
    a_site_that_can_no_longer_be_read_raises_an_alert,
    doctor_says_what_to_change,
);

async fn a_stuck_task_is_told_of_once_and_moves_to_the_retry_queue(mut setup: Setup) {
    let site = Site::start().await;
    let book = site.publish(Book::new(5));
    site.page("/hook", "");
    setup.configure(&format!("alerts = {{ stuck_task = 2, no_worker = 0 }}\nnotify.webhook = '{}'", site.url("/hook")));
    let (server, _other) = (setup.serve(&["--no-workers"]).await, setup.serve(&["--no-workers"]).await);
    let task = server.submit(&book.url).await;
    until("the alert", || site.hits("/hook") > 0).await;
    // Long enough for the same standstill to be found again.
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    let alerts: Vec<_> = site.requests().into_iter().filter(|request| request.path == "/hook").collect();
    assert!(alerts.len() == 1 && alerts[0].body.contains(&book.url));

    let _worker = setup.worker(&["--queue", "retry,novel-chapters,chapter-content"]);
    until("the book's page to be read", || site.requests().iter().any(|request| book.url.ends_with(&request.path)))
        .await;
    let _rest = setup.worker(&[]);
    assert_eq!(server.finished(&task).await["status"], "completed");
}

#[tokio::test]
async fn a_pause_that_the_site_asked_for_is_no_standstill() {
    let (mut setup, site) = (Setup::embedded(), Site::start().await);
    let book = site.publish(Book::new(1));
    site.set(&book.chapter_path(1), Reply::retry_after(600));
    let first = setup.serve(&[]).await;
    let task = format!("/api/tasks/{}", first.submit(&book.url).await);
    crate::harness::eventually("the pause", async || {
        (first.get(&task).await["waiting"]["reason"] == "site_asked").then_some(())
    })
    .await;
    setup.configure("alerts.stuck_task = 0.6");
    let watcher = setup.worker(&[]);
    setup.workers(2, &[]).await;
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    assert!(!watcher.stop().await.stderr.contains("no progress"));
}

async fn a_site_that_can_no_longer_be_read_raises_an_alert(mut setup: Setup) {
    let site = Site::start().await;
    let book = site.publish(Book::new(2));
    setup.sync(&book.url).await.ok();
    site.intercept(|_| Some(Reply::html("<html><body><div id=app></div></body></html>")));
    setup.sync(&book.url).await.fails("");
    setup.configure("log.format = 'json'\nalerts.queue_wait = 1");
    let worker = setup.worker(&[]);
    until("the alert", || worker.stderr().contains("site_unreadable")).await;
    let log = worker.stop().await.stderr;
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let alert = lines.iter().find(|line| line["alert"] == "site_unreadable").unwrap();
    assert!(alert["message"].as_str().unwrap().starts_with(site.url("").trim_start_matches("http://")), "{alert}");
}

#[tokio::test]
async fn one_missing_chapter_is_no_fault_of_the_site_but_all_the_newest_are() {
    let (setup, site) = (Setup::embedded(), Site::start().await);
    let book = site.publish(Book::new(6));
    for (missing, site_is_blamed) in [(6..=6, false), (7..=9, true)] {
        missing.for_each(|position| site.set(&Book::new(9).chapter_path(position), Reply::status(404)));
        setup.sync(&book.url).await.fails("404");
        assert!(setup.run(&["list"]).await.ok().contains("needs attention"));
        assert_eq!(setup.run(&["doctor"]).await.stdout.contains("cannot be read"), site_is_blamed);
        book.edit(|book| book.grow(3));
    }
}

#[tokio::test]
async fn a_json_log_names_the_job_and_its_workflow() {
    let mut setup = Setup::embedded();
    let server = setup.serve_jobs("log.format = 'json'").await;
    let (_, workflow) = server.post("/api/workflows", json!({ "steps": [{ "id": "a", "kind": "needs-go" }] })).await;
    let log = setup.worker(&["--once"]).wait().await.stderr;
    let failure: Value = serde_json::from_str(log.lines().find(|line| line.contains("has failed")).unwrap()).unwrap();
    assert_eq!((&failure["span"]["workflow"], &failure["span"]["kind"]), (&workflow["id"], &json!("needs-go")));
}

async fn doctor_says_what_to_change(mut setup: Setup) {
    assert!(setup.run(&["doctor"]).await.ok().contains("none is running"));
    let server = setup.serve_jobs("jobs.absent.command = ['no-such-program']").await;
    server.job("echo", json!(1)).await;
    let report = setup.run(&["doctor"]).await;
    for advice in ["novelsync-worker --queue default", "jobs.absent.command"] {
        assert!(report.stdout.contains(advice), "{}", report.stdout);
    }
    report.fails("jobs, queues");
}

#[tokio::test]
async fn doctor_and_a_starting_worker_check_redis() {
    let mut setup = Setup::postgres().await;
    let mut redis = setup.own_redis().await;
    redis.ask("CONFIG SET maxmemory-policy allkeys-lru").await.unwrap();
    assert!(setup.worker(&["--once"]).wait().await.stderr.contains("noeviction"));
    let report = setup.run(&["doctor", "--json"]).await.json().to_string();
    assert!(report.contains("noeviction") && report.contains("appendonly yes"), "{report}");
    redis.kill().await.unwrap();
    setup.run(&["doctor"]).await.fails("stores");
}

#[tokio::test]
async fn every_daemon_tells_systemd_that_it_is_ready_and_alive() {
    for (program, args) in [
        (env!("CARGO_BIN_EXE_novelsync"), &["serve", "--no-workers", "--listen", "127.0.0.1:0"][..]),
        (env!("CARGO_BIN_EXE_novelsync"), &["supervise"]),
        (env!("CARGO_BIN_EXE_novelsync-worker"), &[]),
    ] {
        let mut setup = Setup::embedded();
        let socket = tokio::net::UnixDatagram::bind(setup.path("notify")).unwrap();
        setup.set_env("NOTIFY_SOCKET", setup.path("notify").display());
        let script = [&["-c", r#"WATCHDOG_USEC=300000 WATCHDOG_PID=$$ exec "$0" "$@""#, program], args].concat();
        let daemon = crate::harness::Process::start(setup.command("sh", &script));
        for expected in ["READY=1", "WATCHDOG=1", "WATCHDOG=1"] {
            let mut message = Vec::with_capacity(100);
            tokio::time::timeout(crate::harness::DEADLINE, socket.recv_buf(&mut message)).await.unwrap().unwrap();
            assert_eq!(String::from_utf8(message).unwrap().trim(), expected);
        }
        drop(socket);
        daemon.stop().await.ok();
    }
}
