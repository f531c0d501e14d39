use std::time::Duration;

use serde_json::json;

use crate::mounted::Mounted;

#[tokio::test]
async fn a_job_gets_its_payload_as_it_was_sent() {
    let app = Mounted::start().await;
    let payload = r#"{"z": 123456789012345678901234567890,  "a": [1.10, "\u00e9"]}"#;
    let job = app.submit("/api/jobs", format!("\u{feff} {{\"kind\": \"echo\", \"payload\": {payload}}}\r\n")).await;
    assert_eq!(app.json(&format!("GET {job}")).await["state"], "queued");
    app.queue.drain().await;
    let job = app.json(&format!("GET {job}")).await;
    assert_eq!((&job["state"], &job["attempts"], &job["result"]), (&json!("succeeded"), &json!(1), &json!(payload)));
}

#[tokio::test]
async fn a_delayed_job_waits_on_the_queue_that_was_asked_for() {
    let app = Mounted::start().await;
    let job = app.submit("/api/jobs", json!({ "kind": "echo", "queue": "slow", "delay": 3600.5 })).await;
    app.queue.drain().await;
    let waiting = app.json(&format!("GET {job}")).await;
    assert_eq!((&waiting["state"], &waiting["queue"]), (&json!("scheduled"), &json!("slow")));
    app.queue.advance(Duration::from_secs(3601)).await;
    app.queue.drain().await;
    assert_eq!(app.json(&format!("GET {job}")).await["state"], "succeeded");
}

#[tokio::test]
async fn a_unique_key_binds_one_kind_until_its_job_ends() {
    let app = Mounted::start().await;
    let submit = async |kind| app.submit("/api/jobs", json!({ "kind": kind, "payload": "", "unique_key": "7" })).await;
    let first = submit("echo").await;
    assert_eq!(submit("echo").await, first);
    assert_ne!(submit("fail").await, first);
    app.queue.drain().await;
    assert_ne!(submit("echo").await, first);
}

#[tokio::test]
async fn an_idempotency_key_outlasts_its_job() {
    let app = Mounted::start().await;
    let first = app.submit("/api/jobs", json!({ "kind": "echo", "idempotency_key": "order-7" })).await;
    app.queue.drain().await;
    let again = app.request("POST /api/jobs").header("Idempotency-Key", "order-7").json(&json!({ "kind": "echo" }));
    let again: serde_json::Value = again.send().await.unwrap().json().await.unwrap();
    assert_eq!(again, json!({ "id": first.rsplit('/').next(), "duplicate": true }));
}

#[tokio::test]
async fn only_a_job_that_has_not_ended_can_be_cancelled() {
    let app = Mounted::start().await;
    let cancelled = app.submit("/api/jobs", json!({ "kind": "echo" })).await;
    let done = app.submit("/api/jobs", json!({ "kind": "echo" })).await;
    app.json(&format!("DELETE {cancelled}")).await;
    app.queue.drain().await;
    let job = app.json(&format!("DELETE {cancelled}")).await;
    assert_eq!((&job["state"], &job["attempts"]), (&json!("cancelled"), &json!(0)));
    app.refuses(&format!("DELETE {done}"), "", 409, "already ended").await;
}

#[tokio::test]
async fn bad_requests_are_refused_with_their_cause_and_store_nothing() {
    let app = Mounted::start().await;
    let with_payload = |payload: String| format!(r#"{{"kind": "echo", "payload": {payload}}}"#);
    for (body, status, cause) in [
        (r#"{"kind": "sh"}"#.into(), 422, "unknown kind \"sh\"; the configured kinds are: echo, fail"),
        (r#"{"payload": 1}"#.into(), 422, "`kind`"),
        (r#"{"kind": "echo", "dealy": 5}"#.into(), 422, "dealy"),
        (r#"{"kind": "echo", "delay": -1}"#.into(), 422, "delay: \"-1\" is not a length of time"),
        (r#"{"kind": "echo", "queue": "a,b"}"#.into(), 422, "the queue"),
        (r#"{"kind": "echo", "unique_key": " "}"#.into(), 422, "unique_key"),
        (r#"{"kind": "echo""#.into(), 400, "not valid JSON"),
        (r#"["echo"]"#.into(), 400, "JSON object"),
        (with_payload("[".repeat(100) + &"]".repeat(100)), 422, "limit of 100 levels"),
        (with_payload(format!("\"{}\"", "x".repeat(jobline::MAX_PAYLOAD))), 422, "limit of 4194304"),
    ] {
        app.refuses("POST /api/jobs", body, status, cause).await;
    }
    app.refuses("GET /api/jobs/7", "", 404, "not an id").await;
    app.refuses(&format!("GET /api/jobs/{:032}", 7), "", 404, "no job").await;
    assert_eq!(app.json("GET /api/queues").await, json!([]));
}

#[tokio::test]
async fn another_sites_page_cannot_submit() {
    let app = Mounted::start().await;
    for (header, value, status) in [
        ("origin", "http://elsewhere.example", 403),
        ("origin", "null", 403),
        ("sec-fetch-site", "same-site", 403),
        ("origin", &app.origin, 202),
        ("sec-fetch-site", "same-origin", 202),
    ] {
        let request = app.request("POST /api/jobs").header(header, value).json(&json!({ "kind": "echo" }));
        assert_eq!(request.send().await.unwrap().status(), status, "{header}: {value}");
    }
}
