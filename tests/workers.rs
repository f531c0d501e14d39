//! `novelsync-worker`'s flags and signals, and the jobs that it runs from the configuration.

use std::time::{Duration, Instant};

use jobline::{Limit, NewJob, Options};
use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Setup, TOKEN, has_ended, until};

on_both_setups!(sigterm_finishes_running_jobs_and_takes_no_more, a_restart_ends_workers_with_code_zero);

async fn sigterm_finishes_running_jobs_and_takes_no_more(mut setup: Setup) {
    let server = setup.serve_jobs("").await;
    for _ in 0..6 {
        server.job("hold", json!({})).await;
    }
    let worker = setup.worker(&["--concurrency", "5", "--queue", "default"]);
    let held = setup.held(5).await;
    worker.signal(Signal::TERM);
    until("the worker to take note", || worker.stderr().contains("a signal came")).await;
    setup.write("go", "");
    worker.wait().await.ok();
    assert_eq!(setup.held(5).await.len(), 5);
    for (id, _) in held {
        assert_eq!(server.job_is(&id, "succeeded").await["attempts"], 1);
    }
}

async fn a_restart_ends_workers_with_code_zero(setup: Setup) {
    let worker = setup.worker(&[]);
    setup.workers(1, &[]).await;
    setup.run(&["queue", "restart"]).await.ok();
    worker.wait().await.ok();
}

#[tokio::test]
async fn listen_takes_up_a_changed_configuration_and_outlives_a_broken_one() {
    let mut setup = Setup::embedded();
    let server = setup.serve_jobs("").await;
    let (held, listener) = (server.job("hold", json!({})).await, setup.worker(&["--listen"]));
    let old = setup.held(1).await[0].1;
    let good = std::fs::read(setup.path("config.toml")).unwrap();
    setup.write("config.toml", [b"nonsense = 1\n", &good[..]].concat());
    until("the worker to take note", || listener.stderr().contains("a signal came")).await;
    setup.write("go", "");
    assert_eq!(server.job_is(&held, "succeeded").await["attempts"], 1);
    until("the refusal", || listener.stderr().contains("nonsense")).await;

    setup.configure("[jobs.echo]\ncommand = ['echo', 'new']");
    setup.workers(1, &[old]).await;
    assert_eq!(server.job_is(&server.job("echo", json!(1)).await, "succeeded").await["result"], "new");
    listener.stop().await.ok();
    setup.workers(0, &[]).await;
}

#[tokio::test]
async fn a_job_waits_on_its_own_connection_and_sees_no_secret() {
    let mut setup = Setup::cluster().await;
    setup.set_env("CLOUD_KEY", "s3cret");
    let server =
        setup.serve_jobs("connections.slow = 'database'\njobs.env = { command = ['env'], connection = 'slow' }").await;
    let id = server.job("env", json!({})).await;
    setup.worker(&["redis", "--stop-when-empty"]).wait().await.ok();
    server.job_is(&id, "queued").await;
    setup.worker(&["fast", "--once"]).wait().await.fails("default, slow");
    setup.worker(&["slow", "--once"]).wait().await.ok();
    let seen = server.job_is(&id, "succeeded").await["result"].to_string();
    assert!(seen.contains(&id) && [TOKEN, "s3cret", "://"].iter().all(|secret| !seen.contains(secret)), "{seen}");
}

#[tokio::test]
async fn a_bad_flag_is_named() {
    let setup = Setup::embedded();
    for flag in ["--queue=a:0", "--queue=a b", "--concurrency=0", "--timeout=soon", "--backoff=1,-2"] {
        setup.worker(&[flag]).wait().await.fails(flag.split('=').next().unwrap());
    }
}

#[tokio::test]
async fn a_killed_worker_leaves_no_command_running() {
    let mut setup = Setup::embedded();
    let script = "cat; sleep 600 & echo $! > pid; mv pid held/; wait";
    let server = setup.serve_jobs(&format!("jobs.long.command = ['sh', '-c', '{script}']")).await;
    server.job("long", json!({})).await;
    let worker = setup.worker(&[]);
    let grandchild = setup.held(1).await[0].1;
    worker.kill();
    until("the command to end", || has_ended(grandchild)).await;
}

#[tokio::test]
async fn a_worker_does_not_spin_on_jobs_that_a_limit_holds_back() {
    let mut setup = Setup::postgres().await;
    let (redis, queue) = (setup.own_redis().await, setup.queue().await);
    let server = setup.serve_jobs("").await;
    let limited = NewJob::raw("echo", "1", Options::new()).limit(Limit::rate("a", 1, Duration::from_secs(600)));
    queue.dispatch_all(vec![limited; 10_000]).await.unwrap();
    let _worker = setup.worker(&[]);
    server.job_is(&server.job("echo", json!(2)).await, "succeeded").await;

    redis.ask("CONFIG RESETSTAT").await.unwrap();
    let began = Instant::now();
    tokio::time::sleep(Duration::from_secs(2)).await;
    let counts = redis.ask("INFO commandstats").await.unwrap();
    let calls = counts.split_once("evalsha:calls=").map_or("0", |(_, rest)| rest.split(',').next().unwrap());
    assert!(calls.parse::<u64>().unwrap() < 30 * began.elapsed().as_secs(), "{counts}");
}
