//! Alerts, and moving a stuck workflow.

use jobline::alerts::Thresholds;
use jobline::testing::advance;
use jobline::{Batch, Limit, State};

use crate::act::{fails_once, ok, waits};
use crate::rig::{Rig, secs, start};

on_every_broker!(
    a_queue_without_a_worker_is_told_of_once_for_each_incident,
    failures_and_long_waits_are_told_of_once,
    waiting_for_a_core_is_a_long_wait_and_waiting_for_a_limit_is_not,
    a_requeued_workflow_runs_each_job_once_on_the_new_queue,
);

/// What two watchers tell of between them, after this many seconds.
async fn told(rig: &Rig, seconds: u64) -> Vec<&'static str> {
    advance(rig, secs(seconds)).await;
    let watch = async || rig.new_incidents(rig.troubles(&Thresholds::default()).await.unwrap()).await.unwrap();
    let (one, other) = tokio::join!(watch(), watch());
    one.iter().chain(&other).map(|trouble| trouble.kind).collect()
}

async fn a_queue_without_a_worker_is_told_of_once_for_each_incident(rig: Rig) {
    for _ in 0..2 {
        rig.dispatch(ok("a")).await.unwrap();
        assert!(told(&rig, 0).await.is_empty());
        assert_eq!(told(&rig, 61).await, ["no_worker"]);
        assert!(told(&rig, 3600).await.is_empty());
        rig.drain().await;
        assert!(told(&rig, 3600).await.is_empty());
    }
    rig.pause("default").await.unwrap();
    rig.dispatch(ok("a")).await.unwrap();
    assert!(told(&rig, 0).await.is_empty() && told(&rig, 3600).await.is_empty());
}

async fn failures_and_long_waits_are_told_of_once(rig: Rig) {
    for (name, expected) in [("first", &["failed_jobs"][..]), ("second", &[])] {
        rig.dispatch(fails_once(name)).await.unwrap();
        rig.drain().await;
        assert_eq!(told(&rig, 0).await, expected);
    }
    rig.dispatch_all([waits("slow"), ok("behind")]).await.unwrap();
    let worker = start(rig.worker().concurrency(1).lease(secs(3600)));
    rig.until_started(1).await;
    assert_eq!(told(&rig, 301).await, ["queue_wait"]);
    assert!(told(&rig, 10).await.is_empty());
    rig.stage.let_go(1);
    worker.stop().await;
}

async fn a_requeued_workflow_runs_each_job_once_on_the_new_queue(rig: Rig) {
    let id = rig.dispatch(Batch::new((0..250).map(ok))).await.unwrap();
    assert_eq!(rig.requeue(id, "retry").await.unwrap(), 250);
    rig.worker().queues(["retry"]).stop_when_empty().run_until(std::future::pending()).await.unwrap();
    assert_eq!((rig.stage.take_starts().len(), rig.progress(id).await.state), (250, State::Succeeded));
    assert!(rig.drain().await.is_empty());
}

async fn waiting_for_a_core_is_a_long_wait_and_waiting_for_a_limit_is_not(rig: Rig) {
    let worker = start(rig.worker().cores(1).lease(secs(3600)));
    for (limit, started, expected) in
        [(Limit::without_overlapping("key"), 1, &[][..]), (Limit::one_per_core(), 2, &["queue_wait"])]
    {
        rig.dispatch_all([0, 1].map(|n| waits(n).limit(limit.clone()))).await.unwrap();
        rig.until_started(started).await;
        assert!(told(&rig, 0).await.is_empty());
        assert_eq!(told(&rig, 301).await, expected);
    }
    rig.stage.let_go(4);
    worker.stop().await;
}
