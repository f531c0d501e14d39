//! `novelsync queue`, `workflow` and `schedule`.

use serde_json::json;

use crate::harness::{Setup, until};

on_both_setups!(
    failed_jobs_are_listed_retried_and_deleted,
    a_queue_is_paused_resumed_and_cleared,
    a_workflow_is_shown_and_retried,
    schedules_fire_each_tick_once_across_processes,
);

async fn failed_jobs_are_listed_retried_and_deleted(mut setup: Setup) {
    let server = setup.serve_jobs("").await;
    let mut ids = Vec::new();
    for _ in 0..3 {
        ids.push(server.job("needs-go", json!("第一\u{9b}31m")).await);
    }
    setup.worker(&["--stop-when-empty"]).wait().await.ok();
    for more in [&[][..], &["--json"], &[&*ids[0]]] {
        let shown = setup.run(&[&["queue", "failed"], more].concat()).await.ok();
        assert!(shown.contains(&ids[0]) && shown.contains("第一") && !shown.contains(['\u{1b}', '\u{9b}']), "{shown}");
    }
    setup.write("go", "");
    setup.run(&["queue", "retry", &format!(" {} ", ids[0].to_uppercase())]).await.ok();
    setup.run(&["queue", "forget", &ids[1]]).await.ok();
    setup.run(&["queue", "retry", &ids[1]]).await.fails("no failed job");
    setup.run(&["queue", "retry", "7"]).await.fails("not an id");
    assert_eq!(setup.run(&["queue", "flush", "--json"]).await.json()["deleted"], 1);
    assert_eq!(setup.run(&["queue", "retry", "all", "--json"]).await.json()["retried"], 0);
    setup.worker(&["--once"]).wait().await.ok();
    server.job_is(&ids[0], "succeeded").await;
}

async fn a_queue_is_paused_resumed_and_cleared(mut setup: Setup) {
    let server = setup.serve_jobs("").await;
    let id = server.job("echo", json!(1)).await;
    setup.run(&["queue", "pause", "default"]).await.ok();
    setup.worker(&["--stop-when-empty"]).wait().await.ok();
    let listed = &setup.run(&["queue", "list", "--json"]).await.json()[0];
    assert_eq!((&listed["paused"], &listed["parked"]), (&json!(true), &json!(1)));
    setup.run(&["queue", "resume", "default"]).await.ok();
    assert_eq!(setup.run(&["queue", "clear", "default", "--json"]).await.json()["cleared"], 1);
    server.job_is(&id, "cancelled").await;
    assert_eq!(setup.run(&["queue", "prune", "--older-than", "0", "--json"]).await.json()["jobs"], 1);
    assert_eq!(setup.run(&["queue", "restart", "--json"]).await.json()["workers"], 0);
}

async fn a_workflow_is_shown_and_retried(mut setup: Setup) {
    let server = setup.serve_jobs("").await;
    let steps = json!([{ "id": "b", "kind": "echo", "payload": 2, "after": ["a"] }, { "id": "a", "kind": "needs-go" }]);
    let id = server.post("/api/workflows", json!({ "name": "two", "steps": steps })).await.1["id"].clone();
    let id = id.as_str().unwrap();
    setup.worker(&["--stop-when-empty"]).wait().await.ok();
    assert_eq!(setup.run(&["workflow", "list", "--name", "two", "--json"]).await.json()[0]["failed"], 1);
    assert!(setup.run(&["workflow", "show", id]).await.ok().contains("skipped"));
    setup.write("go", "");
    setup.run(&["workflow", "retry", id]).await.ok();
    setup.worker(&["--stop-when-empty"]).wait().await.ok();
    assert_eq!(setup.run(&["workflow", "show", id, "--json"]).await.json()["steps"][1]["result"], 2);
    setup.run(&["workflow", "cancel", id]).await.fails("already ended");
}

async fn schedules_fire_each_tick_once_across_processes(mut setup: Setup) {
    setup.configure("[schedules.tick]\nwhen = '* * * * * *'\ncommand = ['sh', '-c', 'echo >> ticks']");
    let (began, ticks) =
        (std::time::Instant::now(), || std::fs::read(setup.path("ticks")).map_or(0, |text| text.len()));
    let schedulers = [setup.worker(&[]), setup.worker(&[]), setup.spawn(&["schedule", "work"])];
    until("four ticks", || ticks() >= 4).await;
    for scheduler in schedulers {
        scheduler.stop().await.ok();
    }
    assert!(ticks() as u64 <= began.elapsed().as_secs() + 1);
}

#[tokio::test]
async fn schedule_run_fires_the_tick_of_this_minute_and_reports_a_failure() {
    let mut setup = Setup::embedded();
    setup.configure("[schedules.mine]\nwhen = '* * * * *'\nzone = 'Asia/Tokyo'\ncommand = ['touch', 'ran']");
    setup.run(&["schedule", "run"]).await.ok();
    assert!(setup.path("ran").exists());
    let listed = setup.run(&["schedule", "list"]).await.ok();
    assert!(listed.contains("JST") && listed.contains("followed-novels"), "{listed}");

    setup.configure("[schedules.broken]\nwhen = 'every minute'\ncommand = ['false']");
    setup.run(&["schedule", "run"]).await.fails("the schedule broken failed");
    setup.configure("[schedules.broken]\nwhen = 'daily at noon'");
    setup.run(&["schedule", "list"]).await.fails("`schedules.broken`");
}

#[tokio::test]
async fn a_stopped_store_is_an_error_that_names_it() {
    let mut setup = Setup::postgres().await;
    let mut redis = setup.own_redis().await;
    setup.run(&["queue", "failed"]).await.ok();
    redis.kill().await.unwrap();
    setup.run(&["queue", "retry", "all"]).await.fails("Redis");
    setup.set_env("NOVELSYNC_DATABASE_URL", redis.url().replace("redis://", "postgres://me:s3cret@"));
    assert!(!setup.run(&["queue", "failed"]).await.fails("database").contains("s3cret"));
    assert!(setup.run(&["new-job", "send-email"]).await.ok().contains("pub struct SendEmail"));
}
