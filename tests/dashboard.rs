//! The operators' pages in Chromium, with jobs that are commands.

use serde_json::{Value, json};

use crate::harness::{Browser, Server, Setup, eventually};

/// `gate` fails until the file `open` exists.
fn setup() -> Setup {
    let mut setup = Setup::embedded();
    setup.configure(
        r#"
        jobs.copy = { command = ["cat"] }
        jobs.gate = { command = ["sh", "-c", "test -e open || { echo '<b>shut</b>' >&2; exit 1; }"], tries = 1 }
        "#,
    );
    setup
}

async fn submit(server: &Server, path: &str, body: Value) -> String {
    let (status, body) = server.post(path, body).await;
    assert_eq!(status, 202, "{body}");
    body["id"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn failed_jobs_are_retried_singly_and_in_bulk() {
    let setup = setup();
    let server = setup.serve(&[]).await;
    for order in 0..4 {
        submit(&server, "/api/jobs", json!({ "kind": "gate", "payload": { "order": order, "note": "<i>now</i>" } }))
            .await;
    }
    let browser = Browser::signed_in(&server).await;
    browser.open("/dashboard").await;
    browser.sees(".tiles .bad b", "4").await;
    browser.click(".tiles .bad").await;
    browser.sees("td", "<b>shut</b>").await;
    browser.sees("td", "<i>now</i>").await;
    browser.inspect("failed").await;

    setup.write("open", "");
    browser.click("td.main a").await;
    browser.sees("pre", "<i>now</i>").await;
    browser.inspect("failed-job").await;
    let id = browser.eval("location.pathname.split('/').pop()").await;
    browser.click("button.primary").await;
    browser.sees("h1", "Failed jobs 3").await;
    let job = format!("/api/jobs/{}", id.as_str().unwrap());
    eventually("the retry", async || (server.get(&job).await["state"] == "succeeded").then_some(())).await;

    browser.click("[name=pick]").await;
    browser.click(".if-picked .danger").await;
    browser.confirm().await;
    browser.sees("h1", "Failed jobs 2").await;
    browser.click(".unless-picked button").await;
    browser.confirm().await;
    browser.sees("main", "No job has failed").await;
}

#[tokio::test]
async fn a_dag_is_drawn_by_status_and_follows_a_retry() {
    let setup = setup();
    let server = setup.serve(&[]).await;
    let steps = json!([
        { "id": "extract", "kind": "copy", "payload": { "rows": 120 } },
        { "id": "validate", "kind": "copy" },
        { "id": "transform", "kind": "gate", "after": ["extract", "validate"] },
        { "id": "load", "kind": "copy", "after": ["transform"] },
        { "id": "report", "kind": "copy", "after": ["load", "validate"] },
    ]);
    submit(&server, "/api/workflows", json!({ "name": "nightly import", "steps": steps })).await;
    let browser = Browser::signed_in(&server).await;
    browser.open("/dashboard/workflows").await;
    browser.sees("td .badge", "failed").await;
    browser.inspect("workflows").await;
    browser.click("td.main a").await;
    for (state, step) in [("succeeded", "extract"), ("failed", "transform"), ("skipped", "report")] {
        browser.sees(&format!(".graph .{state}"), step).await;
    }
    assert_eq!(browser.eval("document.querySelectorAll('.edge[marker-end]').length").await, 5);
    browser.inspect("workflow").await;

    setup.write("open", "");
    browser.click("#retry").await;
    browser.sees(".graph .succeeded", "report").await;
}

#[tokio::test]
async fn a_queue_is_paused_from_its_page_and_refreshes_never_overlap() {
    let setup = setup();
    let server = setup.serve(&[]).await;
    submit(&server, "/api/jobs", json!({ "kind": "copy" })).await;
    let browser = Browser::signed_in(&server).await;
    browser.open("/dashboard/queues").await;
    browser.click("#queue-default [data-call$=pause]").await;
    browser.sees("#queue-default .badge", "paused").await;
    browser.inspect("queues").await;

    let count_overlaps = "(async () => {
        const real = fetch;
        let open = 0, most = 0;
        window.fetch = (...args) => { most = Math.max(most, ++open); return real(...args).finally(() => open--); };
        await Promise.all([refresh(), refresh(), refresh()]);
        return most;
    })()";
    assert_eq!(browser.eval(count_overlaps).await, 1);

    for (page, text) in [("", "copy"), ("/workers", "All queues"), ("/schedules", "Schedules"), ("/limits", "keys")] {
        browser.open(&format!("/dashboard{page}")).await;
        browser.sees("main", text).await;
        browser.inspect(&format!("dashboard{}", page.replace('/', "-"))).await;
    }
}
