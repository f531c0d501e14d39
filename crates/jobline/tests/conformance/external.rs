//! Kinds that run a command or call a webhook.

use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use jobline::external::Kinds;
use jobline::testing::drain;
use jobline::{Dag, JobId, Jobs, Json, MAX_PAYLOAD, State, StepFilter, StepInfo, Worker};
use serde_json::{Value, json};

use crate::rig::{Rig, start, until};

on_every_broker!(
    a_command_reads_its_payload_and_prints_its_result,
    the_exit_status_gives_the_outcome,
    a_command_sees_its_job_and_none_of_the_workers_environment,
    a_step_reads_its_parents_results,
    output_is_capped,
    a_timeout_or_a_cancel_ends_the_whole_process_group,
    the_http_status_gives_the_outcome,
);

fn kinds(settings: Value) -> Kinds {
    serde_json::from_value(settings).unwrap()
}

fn shell(script: &str) -> Value {
    json!({ "command": ["sh", "-c", script], "tries": 2, "backoff": 0, "env": { "MINE": "set" } })
}

async fn dispatch(rig: &Rig, kinds: &Kinds, payload: &str) -> JobId {
    rig.dispatch(kinds.job("it", payload).unwrap().tracked()).await.unwrap()
}

async fn run(rig: &Rig, kind: Value, payload: &str) -> StepInfo {
    let kinds = kinds(json!({ "it": kind }));
    let id = dispatch(rig, &kinds, payload).await;
    drain(rig, &kinds.register(Jobs::new()).unwrap()).await;
    rig.job(id).await.unwrap().unwrap()
}

#[track_caller]
fn assert_failed(job: StepInfo, attempts: u32, cause: &str) {
    assert_eq!((job.state, job.attempts), (State::Failed, attempts));
    assert!(job.error.as_ref().unwrap().contains(cause), "{:?}", job.error);
}

async fn a_command_reads_its_payload_and_prints_its_result(rig: Rig) {
    let payload = json!({ "text": "$(false); 日本", "n": 9007199254740993u64, "long": "x".repeat(300_000) });
    assert_eq!(run(&rig, shell("cat"), &payload.to_string()).await.result, Json::of(payload).ok());
    let exact = r#"{"z": 123456789012345678901234567890, "a": 0.10000000000000000001}"#;
    let echoed = run(&rig, shell("cat"), exact).await;
    assert_eq!([echoed.result, echoed.payload].map(|json| json.unwrap().to_string()), [exact, exact]);
    assert_eq!(run(&rig, shell("echo plain text"), "1").await.result, Json::of("plain text").ok());
    let unread = run(&rig, shell("sleep 600 &"), &"1".repeat(MAX_PAYLOAD)).await;
    assert_eq!((unread.state, unread.result), (State::Succeeded, None));
}

async fn the_exit_status_gives_the_outcome(rig: Rig) {
    assert_failed(run(&rig, shell("echo busy >&2; exit 1"), "1").await, 2, "busy");
    assert_failed(run(&rig, shell("echo bad input >&2; exit 65"), "1").await, 1, "bad input");
    assert_failed(run(&rig, shell("kill -9 $$"), "1").await, 2, "SIGKILL");
    assert_failed(run(&rig, json!({ "command": ["./absent"], "tries": 1 }), "1").await, 1, "cannot start ./absent");
}

async fn a_command_sees_its_job_and_none_of_the_workers_environment(rig: Rig) {
    assert!(std::env::var("CARGO_PKG_NAME").is_ok());
    let job = run(&rig, shell("[ $JOBLINE_ATTEMPT = 2 ] && echo $JOBLINE_ID $MINE $CARGO_PKG_NAME"), "1").await;
    assert_eq!(job.result, Json::of(format!("{} set", job.id)).ok());
}

async fn a_step_reads_its_parents_results(rig: Rig) {
    let kinds = kinds(json!({ "echo": shell("cat"), "join": { "command": ["cat"], "with_parents": true } }));
    let job = |kind, payload| kinds.job(kind, payload).unwrap();
    let dag = Dag::new().step("a", job("echo", "1")).step("b", job("echo", "2"));
    let id = rig.dispatch(dag.step_after("c", ["a", "b"], job("join", "3"))).await.unwrap();
    drain(&rig, &kinds.register(Jobs::new()).unwrap()).await;
    let last = rig.steps(id, &StepFilter::default()).await.unwrap().pop().unwrap();
    assert_eq!(last.result.unwrap().to_string(), r#"{"payload":3,"parents":{"a":1,"b":2},"error":null}"#);
}

async fn output_is_capped(rig: Rig) {
    assert_failed(run(&rig, shell("yes"), "1").await, 1, "over the limit of 1048576 bytes");
    let noisy = run(&rig, shell("yes | head -c 5000000 >&2; echo the cause >&2; exit 65"), "1").await;
    assert_failed(noisy, 1, "the cause");
}

async fn a_timeout_or_a_cancel_ends_the_whole_process_group(rig: Rig) {
    let folder = tempfile::tempdir().unwrap();
    for (timeout, end) in [(5, State::Failed), (0, State::Cancelled)] {
        let command = ["sh", "-c", "sleep 600 & echo $! > $JOBLINE_ID; wait"];
        let kinds =
            kinds(json!({ "it": { "command": command, "dir": folder.path(), "tries": 1, "timeout": timeout } }));
        let id = dispatch(&rig, &kinds, "1").await;
        let worker = start(Worker::new(&rig, kinds.register(Jobs::new()).unwrap()));
        let pid = || std::fs::read_to_string(folder.path().join(id.to_string())).unwrap_or_default();
        until("the grandchild starts", async || pid().ends_with('\n')).await;
        if end == State::Cancelled {
            rig.cancel(id).await.unwrap();
        }
        until("the job ends", async || rig.state(id).await == end).await;
        let command_line = || std::fs::read(format!("/proc/{}/cmdline", pid().trim())).unwrap_or_default();
        until("the grandchild ends", async || command_line().is_empty()).await;
        worker.stop().await;
    }
}

async fn the_http_status_gives_the_outcome(rig: Rig) {
    let answer = async |Path(status): Path<u16>, headers: HeaderMap, body: String| {
        let wait = if status == 429 { "3600" } else { "" };
        let [attempt, key] = ["jobline-attempt", "x-key"].map(|name| headers[name].to_str().unwrap());
        let body = format!("[{body}, {attempt}, {}]", key.len());
        (StatusCode::from_u16(status).unwrap(), [("retry-after", wait), ("location", "/200")], body)
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let server = tokio::spawn(
        axum::serve(listener, axum::Router::new().route("/{status}", axum::routing::post(answer))).into_future(),
    );
    let hook = |status: u16| {
        let url = format!("http://{address}/{status}?token=s3cret");
        json!({ "webhook": url, "headers": { "X-Key": "s3cret" }, "tries": 2, "backoff": [0] })
    };
    assert_eq!(run(&rig, hook(200), "7").await.result.unwrap().to_string(), "[7, 1, 6]");
    assert_failed(run(&rig, hook(503), "7").await, 2, "503 Service Unavailable: [7, 2, 6]");
    assert_failed(run(&rig, hook(422), "7").await, 1, "422");
    assert_failed(run(&rig, hook(307), "7").await, 1, "307");
    let throttled = run(&rig, hook(429), "7").await;
    assert!(throttled.state == State::Scheduled && throttled.at > rig.now() + 3_000_000);
    server.abort();
    assert!(!format!("{:?} {:?}", rig.failures().await, kinds(json!({ "it": hook(200) }))).contains("s3cret"));
}

#[test]
fn a_wrong_kind_is_refused_without_repeating_a_secret() {
    for (kind, cause) in [
        (json!({}), "either"),
        (json!({ "command": ["a"], "webhook": "http://s3cret" }), "either"),
        (json!({ "command": [] }), "needs a program"),
        (json!({ "webhook": "s3cret.example" }), "http://"),
        (json!({ "command": ["a"], "tires": 1 }), "tires"),
        (json!({ "command": ["a"], "env": { "KEY": ["s3cret"] } }), "text"),
        (json!({ "command": ["a"], "rate": { "most": 0, "per": 1 } }), "above zero"),
    ] {
        let error = serde_json::from_value::<Kinds>(json!({ "it": kind })).unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains("s3cret"), "{error}");
    }
    let taken = kinds(json!({ "it": shell("") }));
    assert!(taken.register(taken.register(Jobs::new()).unwrap()).is_err());
}
