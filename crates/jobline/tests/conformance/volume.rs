//! Amounts that take many slices.

use jobline::sql::query;
use jobline::testing::{advance, drain};
use jobline::{
    Batch, Chain, FailedFilter, Jobs, MAX_STEPS, NewJob, Options, Outcome, Pruned, Retried, Worker, Workflow,
};

use crate::act::{fails_once, ok, waits};
use crate::rig::{Rig, secs, start};

on_every_broker!(
    fifty_thousand_jobs_that_fall_due_together_all_run,
    ten_thousand_expired_leases_are_all_rescued,
    retrying_jobs_that_fail_again_at_once_requeues_each_once,
    a_batch_too_large_for_memory_starts_and_is_cancelled_whole,
    a_workflow_takes_no_step_past_the_limit,
    pruning_spares_what_is_unfinished_or_can_be_retried,
);

fn quiet(outcome: Outcome) -> Jobs {
    Jobs::new().handle("quiet", Options::new(), move |_| std::future::ready(Ok(outcome.clone())))
}

fn many(jobs: usize) -> impl Iterator<Item = NewJob> {
    (0..jobs).map(|_| NewJob::raw("quiet", "{}", Options::new()))
}

async fn work(rig: &Rig, jobs: Jobs) {
    start(Worker::new(rig, jobs).concurrency(1000).lease(secs(60)).stop_when_empty()).ended().await;
}

async fn fifty_thousand_jobs_that_fall_due_together_all_run(rig: Rig) {
    rig.dispatch_all(many(50_000).map(|job| job.delay(secs(600)))).await.unwrap();
    advance(&rig, secs(600)).await;
    work(&rig, quiet(Outcome::Done)).await;
    assert_eq!((rig.totals().await.unwrap()[0].done, rig.in_broker().await), (50_000, 0));
}

async fn ten_thousand_expired_leases_are_all_rescued(rig: Rig) {
    rig.dispatch_all((0..10_000).map(waits)).await.unwrap();
    let doomed = tokio::spawn(rig.worker().concurrency(10_000).lease(secs(1000)).run_until(std::future::pending()));
    rig.until_started(10_000).await;
    doomed.abort();
    doomed.await.unwrap_err();
    advance(&rig, secs(1001)).await;
    rig.stage.let_go(20_000);
    work(&rig, rig.jobs()).await;
    assert_eq!((rig.stage.starts().len(), rig.in_broker().await), (20_000, 0));
}

async fn retrying_jobs_that_fail_again_at_once_requeues_each_once(rig: Rig) {
    let failing = quiet(Outcome::give_up("no"));
    rig.dispatch_all(many(5000)).await.unwrap();
    work(&rig, failing.clone()).await;
    let worker = start(Worker::new(&rig, failing.clone()).concurrency(1000));
    assert_eq!(rig.retry_failed(&FailedFilter::default()).await.unwrap(), Retried { retried: 5000, refused: 0 });
    worker.stop().await;
    work(&rig, failing).await;
    assert_eq!((rig.totals().await.unwrap()[0].failed, rig.rows("failed").await), (10_000, 5000));
}

async fn a_batch_too_large_for_memory_starts_and_is_cancelled_whole(rig: Rig) {
    let id = rig.dispatch(Chain::new(ok("first")).then(Batch::new(many(12_000)).queue("later"))).await.unwrap();
    start(rig.worker().queues(["default"]).stop_when_empty()).ended().await;
    assert_eq!(rig.activity(id).await.unwrap().ready, 12_000);
    assert!(rig.in_broker().await >= 12_000);
    rig.cancel(id).await.unwrap();
    assert_eq!((rig.counts(id).await, rig.progress(id).await.finished), ([12_001, 1, 0, 12_000, 0], true));
    advance(&rig, secs(100)).await;
    assert_eq!((rig.prune(secs(50)).await.unwrap().workflows, rig.rows("steps").await), (1, 0));
}

async fn a_workflow_takes_no_step_past_the_limit(rig: Rig) {
    let id = rig.dispatch(Workflow::new(Batch::empty()).open()).await.unwrap();
    // Its count is set rather than reached, which would take hours.
    let nearly_full = query("UPDATE jobline_steps SET tally = replace(tally, '\"steps\":2', $2) WHERE id = $1");
    nearly_full.bind(id).bind(format!("\"steps\":{}", MAX_STEPS - 1)).run(rig.db()).await.unwrap();
    assert!(rig.add_to(id, many(2)).await.unwrap_err().to_string().contains("limit of 10000000"));
    rig.add_to(id, many(1)).await.unwrap();
    assert_eq!(rig.progress(id).await.total, 1);
}

async fn pruning_spares_what_is_unfinished_or_can_be_retried(rig: Rig) {
    rig.dispatch_all(many(2500).map(NewJob::tracked)).await.unwrap();
    rig.dispatch(Batch::new(many(3))).await.unwrap();
    drain(&rig, &quiet(Outcome::Done)).await;
    let unfinished = rig.dispatch(Chain::of([ok("a"), ok("b").delay(secs(5000))])).await.unwrap();
    rig.dispatch(Chain::new(fails_once("step"))).await.unwrap();
    rig.dispatch_all([fails_once("job").tracked(), ok("delayed").delay(secs(5000)).tracked()]).await.unwrap();
    rig.drain().await;
    assert_eq!(rig.prune(secs(500)).await.unwrap(), Pruned::default());
    advance(&rig, secs(1000)).await;
    assert_eq!(rig.prune(secs(500)).await.unwrap(), Pruned { jobs: 2500, workflows: 1 });
    assert_eq!(rig.retry_failed(&FailedFilter::default()).await.unwrap().retried, 2);
    assert_eq!(rig.after(secs(5000)).await.len(), 4);
    assert_eq!(rig.counts(unfinished).await, [2, 2, 0, 0, 0]);

    // Workers prune by themselves.
    let worker = start(rig.worker().retention(secs(0)));
    let left = async || rig.rows("steps").await + rig.rows("workflows").await + rig.rows("outbox").await;
    crate::rig::until("nothing is left", async || left().await == 0).await;
    worker.stop().await;
}
