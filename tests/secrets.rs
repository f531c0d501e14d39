//! Secrets reach no log, error, page or `command` job.

use std::os::unix::fs::PermissionsExt;

use reqwest::Method;
use serde_json::json;
use testsite::{Book, Reply, Site};

use crate::harness::{Setup, TOKEN, until};

const SECRET: &str = "opensesame";

#[track_caller]
fn assert_discreet(place: &str, text: &str) {
    assert!(!text.contains(SECRET) && !text.contains(TOKEN), "{place}: {text}");
}

/// Every setting that can hold a secret does, and everything that uses one fails.
#[tokio::test]
async fn no_secret_shows_anywhere_while_everything_that_uses_one_fails() {
    let (mut setup, site) = (Setup::postgres().await, Site::start().await);
    let mut redis = setup.own_redis().await;
    redis.ask(&format!("ACL SETUSER reader on >{SECRET} ~* &* +@all")).await.unwrap();
    setup.set_env("NOVELSYNC_REDIS_URL", redis.url().replace("//", &format!("//reader:{SECRET}@")));
    setup.set_env("NOVELSYNC_DATABASE_URL", setup.env["NOVELSYNC_DATABASE_URL"].replace('@', &format!(":{SECRET}@")));
    let (hook, proxy) = (site.url(&format!("/{SECRET}")), site.url("").replace("//", &format!("//me:{SECRET}@")));
    let settings = format!(
        r#"log.level = "debug"
        sync.retries = []
        alerts.queue_wait = 1
        notify.webhook = "{hook}"
        fetch = {{ proxy = "{proxy}", hosts."127.0.0.1".cookies = "session={SECRET}" }}
        jobs.env.command = ["env"]
        jobs.broken = {{ command = ["false", "{SECRET}"], env.KEY = "{SECRET}", tries = 1 }}
        jobs.hook = {{ webhook = "{hook}", headers.X-Key = "{SECRET}", tries = 1 }}
        schedules.nightly = {{ when = "daily", command = ["true", "{SECRET}"] }}"#
    );
    let (server, worker) = (setup.serve_jobs(&settings).await, setup.worker(&[]));
    let novel = site.publish(Book::new(3));
    site.set(&novel.chapter_path(2), Reply::status(500));
    let task = server.submit(&novel.url).await;
    let mut paths = vec![format!("/tasks/{task}"), format!("/api/workflows/{task}"), "/novels/1".into()];
    for (kind, end) in [("env", "succeeded"), ("broken", "failed"), ("hook", "failed")] {
        let id = server.job(kind, json!({})).await;
        server.job_is(&id, end).await;
        paths.extend([format!("/api/jobs/{id}"), format!("/dashboard/failed/{id}")]);
    }
    assert_eq!(server.finished(&task).await["status"], "incomplete");
    until("a notice to fail", || {
        worker.stderr().contains("kind=\"notify\"") || worker.stderr().contains("kind=notify")
    })
    .await;

    let description = server.get("/api/openapi.json").await;
    paths.extend(description["paths"].as_object().unwrap().keys().filter(|path| !path.contains('{')).cloned());
    for path in &paths {
        assert_discreet(path, &server.request(Method::GET, path).send().await.unwrap().text().await.unwrap());
    }
    for line in ["doctor", "queue failed --json", "queue workers --json", "schedule list --json", "show 1 --json"] {
        assert_discreet(line, &format!("{:?}", setup.run(&Vec::from_iter(line.split(' '))).await));
    }

    std::fs::set_permissions(setup.path("config.toml"), PermissionsExt::from_mode(0o644)).unwrap();
    assert!(setup.run(&["doctor"]).await.stdout.contains("every user can read the secrets"));

    redis.kill().await.unwrap();
    assert_discreet("an outage", &server.request(Method::GET, "/readyz").send().await.unwrap().text().await.unwrap());
    assert_discreet("doctor", &format!("{:?}", setup.run(&["doctor"]).await));
    assert_discreet("the logs", &(server.process.stderr() + &worker.stderr()));
}

#[tokio::test]
async fn doctor_counts_a_jobs_variables_as_secrets() {
    let mut setup = Setup::embedded();
    setup.configure(&format!("[jobs.mail]\ncommand = ['true']\nenv = {{ KEY = '{SECRET}' }}"));
    std::fs::set_permissions(setup.path("config.toml"), PermissionsExt::from_mode(0o644)).unwrap();
    assert!(setup.run(&["doctor"]).await.stdout.contains("every user can read the secrets"));
}
