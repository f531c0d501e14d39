//! Redis failing in its own ways.

use std::time::Duration;

use jobline::sql::query;
use jobline::sql::testing::TestDb;
use jobline::{Batch, Chain, Queue, State, StepFilter};
use jobline_faults::proxy::Proxy;
use jobline_faults::roles::connect;
use jobline_faults::servers::{Redis, Sentinels, free_port};

use crate::support::{Starts, job, until};

async fn on(url: &str) -> Queue {
    connect(&TestDb::postgres().await.url, Some(url)).await.unwrap()
}

/// Runs a batch, with `fault` a quarter of the way through.
async fn batch_survives(queue: &Queue, fault: impl Future<Output = ()>) {
    let starts = Starts::default();
    let id = queue.dispatch(Batch::new((0..200).map(|n| job(format!("slow {n}")))).then(job("then"))).await.unwrap();
    starts.work(queue);
    until("a quarter has run", async || starts.count() >= 50).await;
    fault.await;
    until("the batch ends", async || queue.workflow(id).await.unwrap().unwrap().finished).await;
    assert_eq!((queue.workflow(id).await.unwrap().unwrap().succeeded, starts.attempts("then").len()), (200, 1));
    assert!(starts.count() < 250, "{} starts", starts.count());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_batch_finishes_after_redis_is_wiped() {
    let redis = Redis::start("").await.unwrap();
    batch_survives(&on(&redis.url()).await, async { _ = redis.ask("FLUSHALL").await.unwrap() }).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_batch_finishes_after_sentinel_fails_over() {
    let mut sentinels = Sentinels::start().await.unwrap();
    batch_survives(&on(&sentinels.url()).await, async { sentinels.fail_over().await.unwrap() }).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_full_redis_refuses_plain_jobs_loses_none_and_is_still_drained() {
    let redis = Redis::start("").await.unwrap();
    let (queue, starts) = (on(&redis.url()).await, Starts::default());
    queue.dispatch_all([job("before"), job("flaky")]).await.unwrap();
    redis.ask("CONFIG SET maxmemory 1").await.unwrap();
    assert!(queue.dispatch(job("refused")).await.unwrap_err().is_unavailable());
    queue.dispatch(job("recorded").tracked()).await.unwrap();
    starts.work(&queue);
    until("the queue drains", async || starts.count() == 3).await;
    redis.ask("CONFIG SET maxmemory 0").await.unwrap();
    starts.until_started("recorded").await;
    assert_eq!(starts.count(), 4);
}

#[tokio::test(flavor = "multi_thread")]
async fn new_jobs_start_while_lost_ones_are_still_being_delivered_again() {
    let redis = Redis::start("").await.unwrap();
    let (queue, starts) = (on(&redis.url()).await, Starts::default());
    queue.dispatch(job("lost").tracked()).await.unwrap();
    redis.ask("FLUSHALL").await.unwrap();
    // A lock holds the relay up, as a long backlog would.
    let mut lock = queue.db().postgres_pool().unwrap().begin().await.unwrap();
    query("SELECT FROM jobline_steps FOR UPDATE").run(&mut *lock).await.unwrap();
    queue.dispatch(job("new")).await.unwrap();
    starts.work(&queue);
    starts.until_started("new").await;
    assert_eq!(starts.count(), 1);
    lock.rollback().await.unwrap();
    starts.until_started("lost").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_chain_goes_on_if_a_step_ends_between_the_loss_of_its_copy_and_its_delivery() {
    let redis = Redis::start("").await.unwrap();
    let (queue, starts) = (on(&redis.url()).await, Starts::default());
    let id = queue.dispatch(Chain::of([job("first"), job("gated"), job("last")])).await.unwrap();
    let worker = starts.work(&queue);
    starts.until_started("gated").await;
    worker.abort();
    redis.ask("FLUSHALL").await.unwrap();
    // Connecting notes the loss, and leaves the deliveries to a worker.
    let queue = Queue::builder(queue.db().clone()).redis(redis.url()).connect().await.unwrap();
    // What the end of the running step then records: its success, and a successor that has no copy yet.
    let steps = queue.steps(id, &StepFilter::default()).await.unwrap();
    for (step, state, turn) in [(&steps[1], State::Succeeded, 0), (&steps[2], State::Running, -1)] {
        let update = query("UPDATE jobline_steps SET state = $1, turn = $2 WHERE id = $3");
        update.bind(state).bind(turn).bind(step.id).run(queue.db()).await.unwrap();
    }
    jobline::testing::drain(&queue, &starts.jobs()).await;
    assert_eq!(starts.attempts("last"), [1]);
}

#[tokio::test]
async fn an_evicting_policy_draws_a_warning() {
    let redis = Redis::start("maxmemory-policy allkeys-lru\nappendonly yes").await.unwrap();
    let warnings = on(&redis.url()).await.warnings().await.unwrap();
    assert!(warnings.len() == 1 && warnings[0].contains("allkeys-lru"), "{warnings:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn work_resumes_after_every_kind_of_outage() {
    let mut redis = Redis::start("").await.unwrap();
    let proxy = Proxy::start(redis.port).await.unwrap();
    let (queue, starts) = (on(&format!("redis://127.0.0.1:{}", proxy.port)).await, Starts::default());
    let worker = starts.work(&queue);
    for outage in ["restart", "scripts", "demotion", "stall", "half-open"] {
        match outage {
            "restart" => {
                redis.kill().await.unwrap();
                assert!(queue.dispatch(job("refused")).await.unwrap_err().is_unavailable());
                redis.revive().await.unwrap();
            }
            "scripts" => _ = redis.ask("SCRIPT FLUSH").await.unwrap(),
            "demotion" => {
                // Its would-be master is itself, which never lets it sync.
                redis.ask(&format!("REPLICAOF 127.0.0.1 {}", redis.port)).await.unwrap();
                tokio::time::sleep(Duration::from_secs(2)).await;
                redis.ask("REPLICAOF NO ONE").await.unwrap();
            }
            "stall" => proxy.stall(Duration::from_secs(3)).await,
            _ => proxy.half_open(),
        }
        until("a dispatch succeeds", async || queue.dispatch(job(outage)).await.is_ok()).await;
        starts.until_started(outage).await;
    }
    assert!(!worker.is_finished());
}

#[tokio::test(flavor = "multi_thread")]
async fn jobs_start_by_polling_when_no_wake_up_arrives() {
    let redis = Redis::start("user default on nopass ~* &* +@all -subscribe").await.unwrap();
    let (queue, starts) = (on(&redis.url()).await, Starts::default());
    starts.work(&queue);
    for name in ["first", "second"] {
        queue.dispatch(job(name)).await.unwrap();
        starts.until_started(name).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_job_committed_while_redis_is_down_runs_after_its_producer_has_gone() {
    let (store, mut redis) = (TestDb::postgres().await, Redis::start("").await.unwrap());
    let producer = connect(&store.url, Some(&redis.url())).await.unwrap();
    redis.kill().await.unwrap();
    let mut tx = producer.db().begin().await.unwrap();
    producer.dispatch_in(&mut tx, job("committed")).await.unwrap();
    tx.commit().await.unwrap();
    drop(producer);
    redis.revive().await.unwrap();
    let starts = Starts::default();
    jobline::testing::drain(&connect(&store.url, Some(&redis.url())).await.unwrap(), &starts.jobs()).await;
    assert_eq!(starts.attempts("committed"), [1]);
}

#[tokio::test]
async fn redis_cluster_is_refused_at_the_start() {
    let redis = Redis::start(&format!("cluster-enabled yes\ncluster-port {}", free_port())).await.unwrap();
    let refused = connect(&TestDb::postgres().await.url, Some(&redis.url())).await.err().unwrap();
    assert!(refused.to_string().contains("Redis Cluster is not supported"), "{refused}");
}
