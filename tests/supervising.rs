//! `novelsync supervise`.

use std::collections::BTreeMap;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::harness::{Setup, has_ended, until};

on_both_setups!(scaling_down_lets_running_jobs_finish, workers_drain_and_exit_when_their_supervisor_is_killed);

const POOL: &str = "
    [supervisor.pools.main]
    queues = ['default']
    concurrency = 2
    clear_within = 0.001
    max_shift = 3
    cooldown = 0
    [supervisor.environments.large.main]
    max_processes = 4
";

async fn scaling_down_lets_running_jobs_finish(mut setup: Setup) {
    let server = setup.serve_jobs(POOL).await;
    for _ in 0..8 {
        server.job("hold", json!({})).await;
    }
    let supervisor = setup.spawn(&["supervise", "--environment", "large"]);
    let held = setup.held(8).await;
    let one_each: BTreeMap<_, _> = held.iter().map(|(job, worker)| (*worker, job)).collect();
    assert_eq!(one_each.len(), 4);

    one_each.values().for_each(|job| setup.write(&format!("go-{job}"), ""));
    until("a worker to be told to stop", || supervisor.stderr().contains("a signal came")).await;
    assert!(!one_each.keys().copied().any(has_ended));
    setup.write("go", "");
    for (job, _) in &held {
        assert_eq!(server.job_is(job, "succeeded").await["attempts"], 1);
    }
    setup.workers(1, &[]).await;
    supervisor.stop().await.ok();
    assert!(one_each.into_keys().all(has_ended));
}

async fn workers_drain_and_exit_when_their_supervisor_is_killed(mut setup: Setup) {
    let server = setup.serve_jobs(POOL).await;
    let supervisor = setup.spawn(&["supervise"]);
    let first = setup.workers(1, &[]).await;
    kill_process(Pid::from_raw(first[0]).unwrap(), Signal::KILL).unwrap();
    let second = setup.workers(1, &first).await[0];

    let job = server.job("hold", json!({})).await;
    assert_eq!(setup.held(1).await[0].1, second);
    supervisor.kill();
    setup.write("go", "");
    assert_eq!(server.job_is(&job, "succeeded").await["attempts"], 1);
    until("the orphan to exit", || has_ended(second)).await;
}

#[tokio::test]
async fn jobs_that_a_limit_holds_back_start_no_more_processes() {
    let mut setup = Setup::embedded();
    let server = setup.serve_jobs(&format!("jobs.hold.concurrency = 2\n{POOL}")).await;
    for _ in 0..20 {
        server.job("hold", json!({})).await;
    }
    setup.run(&["supervise", "--environment", "huge"]).await.fails("large");
    let supervisor = setup.spawn(&["supervise", "--environment", "large"]);
    setup.held(2).await;
    // It looks at the queues every second.
    tokio::time::sleep(Duration::from_secs(3)).await;
    assert!(!supervisor.stderr().contains("scaling"));
    setup.write("go", "");
    supervisor.stop().await.ok();
}
