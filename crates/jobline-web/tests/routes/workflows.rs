use serde_json::{Value, json};

use crate::mounted::Mounted;

fn step(id: &str, kind: &str, after: &[&str]) -> Value {
    json!({ "id": id, "kind": kind, "payload": id, "after": after })
}

fn counts(workflow: &Value) -> Value {
    ["total", "processed", "failed", "pending", "progress", "finished", "cancelled"]
        .map(|key| workflow[key].clone())
        .into()
}

#[tokio::test]
async fn a_failed_step_skips_its_children_and_can_be_retried() {
    let app = Mounted::start().await;
    let steps = [step("report", "echo", &["load"]), step("load", "fail", &["extract"]), step("extract", "echo", &[])];
    let path = app.submit("/api/workflows", json!({ "name": "etl", "steps": steps })).await;
    assert_eq!(counts(&app.json(&format!("GET {path}")).await), json!([3, 0, 0, 3, 0, false, false]));

    app.queue.drain().await;
    let workflow = app.json(&format!("GET {path}")).await;
    assert_eq!(counts(&workflow), json!([3, 2, 1, 0, 100, true, false]));
    let steps = workflow["steps"].as_array().unwrap().iter();
    let seen: Value =
        steps.map(|step| json!([step["id"], step["state"], step["result"], step["error"], step["after"]])).collect();
    let expected = json!([
        ["extract", "succeeded", "\"extract\"", null, []],
        ["load", "failed", null, "load", ["extract"]],
        ["report", "skipped", null, null, ["load"]],
    ]);
    assert_eq!(seen, expected);

    assert_eq!(app.json(&format!("POST {path}/retry")).await["retried"], 1);
    assert_eq!(counts(&app.json(&format!("GET {path}")).await), json!([3, 1, 0, 2, 33, false, false]));
}

#[tokio::test]
async fn a_graph_that_cannot_run_is_refused_naming_its_steps() {
    let app = Mounted::start().await;
    for (steps, cause) in [
        (vec![step("hen", "echo", &["egg"]), step("egg", "echo", &["hen"])], "egg"),
        (vec![step("child", "echo", &["ghost"])], "ghost"),
        (vec![step("twin", "echo", &[]), step("twin", "echo", &[])], "twin"),
        (vec![step("odd", "sh", &[])], "step \"odd\": unknown kind"),
        (vec![], "at least one"),
    ] {
        app.refuses("POST /api/workflows", json!({ "steps": steps }), 422, cause).await;
    }
    assert_eq!(app.json("GET /api/workflows").await, json!([]));
}

#[tokio::test]
async fn the_order_can_be_asked_for_without_running_anything() {
    let app = Mounted::start().await;
    let body = json!({ "steps": [step("b", "echo", &["a"]), step("a", "echo", &[])] });
    let order = app.request("POST /api/workflows/order").json(&body).send().await.unwrap();
    assert_eq!(order.json::<Value>().await.unwrap(), json!(["a", "b"]));
    assert_eq!(app.json("GET /api/workflows").await, json!([]));
}

#[tokio::test]
async fn workflows_share_names_page_their_steps_and_cancel() {
    let app = Mounted::start().await;
    let body = json!({ "name": "twice", "steps": [step("a", "echo", &[]), step("b", "echo", &["a"])] });
    let (kept, cancelled) = (app.submit("/api/workflows", &body).await, app.submit("/api/workflows", &body).await);
    assert_eq!(app.json("GET /api/workflows?name=twice&finished=false").await.as_array().unwrap().len(), 2);

    let next = app.json(&format!("GET {kept}?limit=1")).await["next"].take();
    let rest = app.json(&format!("GET {kept}?limit=1&after={}", next.as_str().unwrap())).await;
    assert_eq!((&rest["steps"][0]["id"], &rest["next"]), (&json!("b"), &Value::Null));

    app.json(&format!("DELETE {cancelled}")).await;
    app.queue.drain().await;
    assert_eq!(counts(&app.json(&format!("GET {cancelled}")).await), json!([2, 0, 0, 0, 100, true, true]));
    app.refuses(&format!("DELETE {kept}"), "", 409, "finished").await;
}
