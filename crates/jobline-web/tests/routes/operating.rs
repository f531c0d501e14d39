use std::time::Duration;

use jobline::NewJob;
use serde_json::json;

use crate::mounted::{Fail, Mounted};

#[tokio::test]
async fn a_queue_is_paused_resumed_and_cleared() {
    let app = Mounted::start().await;
    app.submit("/api/jobs", json!({ "kind": "echo", "queue": "邮件" })).await;
    app.text("POST /api/queues/邮件/pause").await;
    app.queue.drain().await;
    let queue = app.json("GET /api/queues").await[0].take();
    assert_eq!((&queue["name"], &queue["ready"], &queue["paused"]), (&json!("邮件"), &json!(1), &json!(true)));
    app.refuses("POST /api/queues/typo/resume", "", 404, "no queue").await;
    app.text("POST /api/queues/邮件/resume").await;
    assert_eq!(app.json("GET /api/queues").await[0]["paused"], false);
    assert_eq!(app.json("POST /api/queues/邮件/clear").await, json!({ "cleared": 1 }));

    app.queue.advance(Duration::from_secs(120)).await;
    assert_eq!(app.json("POST /api/queues/prune?older_than=1h").await["jobs"], 0);
    assert_eq!(app.json("POST /api/queues/prune?older_than=60").await["jobs"], 1);
}

#[tokio::test]
async fn failed_jobs_are_filtered_retried_and_forgotten() {
    let app = Mounted::start().await;
    let jobs = [("a", "disk full"), ("a", "no route"), ("b", "no route"), ("b", "timeout")];
    let ids =
        app.queue.dispatch_all(jobs.map(|(queue, why)| NewJob::from(Fail(why.into())).queue(queue))).await.unwrap();
    app.queue.drain().await;
    assert_eq!(app.json("GET /api/failed?search=DISK").await[0]["id"], json!(ids[0]));

    app.refuses("DELETE /api/failed?qeue=a", "", 400, "qeue").await;
    app.refuses("DELETE /api/failed?limit=1", "", 422, "only to a list").await;
    app.refuses("GET /api/failed?limit=5000", "", 422, "1000").await;
    app.refuses("DELETE /api/failed?search=", "", 422, "blank").await;
    for matches_none in ["queue=", "older_than=3600"] {
        assert_eq!(app.json(&format!("DELETE /api/failed?{matches_none}")).await["forgotten"], 0);
    }

    assert_eq!(app.json("POST /api/failed/retry?queue=a&search=route").await["retried"], 1);
    assert_eq!(app.json(&format!("POST /api/failed/{}/retry", ids[0])).await["retried"], 1);
    assert_eq!(app.json(&format!("DELETE /api/failed/{}", ids[2])).await["forgotten"], 1);
    app.refuses(&format!("POST /api/failed/{}/retry", ids[2]), "", 404, "no failed job").await;
    assert_eq!(app.json("DELETE /api/failed").await["forgotten"], 1);
}

#[tokio::test]
async fn schedules_are_listed_with_their_next_runs() {
    let app = Mounted::start().await;
    let schedule = app.json("GET /api/schedules").await[0].take();
    let [first, second] = [0, 1].map(|run| schedule["next_runs"][run].as_i64().unwrap());
    assert_eq!((&schedule["name"], second - first), (&json!("sweep"), 3_600_000));
    assert!(app.text("GET /dashboard/schedules").await.contains("sweep"));
}

#[tokio::test]
async fn metrics_are_labelled_by_queue() {
    let app = Mounted::start().await;
    app.submit("/api/jobs", json!({ "kind": "fail", "payload": "no", "queue": "mail" })).await;
    app.queue.drain().await;
    app.submit("/api/jobs", json!({ "kind": "echo", "queue": "mail" })).await;
    let metrics = app.text("GET /metrics").await;
    for line in [
        "# TYPE jobline_attempts_total counter",
        r#"jobline_attempts_total{queue="mail",kind="fail",outcome="failed"} 1"#,
        r#"jobline_jobs{queue="mail",state="ready"} 1"#,
        r#"jobline_failed_jobs{queue="mail"} 1"#,
        r#"jobline_workers{queue="mail"} 0"#,
    ] {
        assert!(metrics.lines().any(|found| found == line), "{line} is not in\n{metrics}");
    }
}
