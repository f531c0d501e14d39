//! A worker with nothing else to do goes straight on with a chain. None of the queue's rules may suffer.

use jobline::{Chain, JobId, NewJob, State, StepFilter, Workflow};

use crate::act::{Do, fails_once, job, ok, waits};
use crate::rig::{Rig, start, until};

on_every_broker!(
    a_long_chain_runs_in_order_and_frees_its_keys,
    a_failure_deep_in_a_chain_stops_it,
    a_cancel_stops_a_chain_that_is_under_way,
    steps_added_to_a_chain_that_is_under_way_are_counted,
    a_pause_holds_back_the_next_step,
    the_next_step_waits_behind_older_jobs,
);

fn quick(steps: std::ops::Range<u32>) -> impl Iterator<Item = NewJob> {
    steps.map(ok)
}

/// Five quick steps, one that waits, and five more.
async fn halfway(rig: &Rig) -> (JobId, crate::rig::Started) {
    let id = rig.dispatch(Chain::of(quick(0..5).chain([waits(5)]).chain(quick(6..11)))).await.unwrap();
    let worker = start(rig.worker());
    rig.until_started(6).await;
    (id, worker)
}

async fn states(rig: &Rig, id: JobId) -> Vec<State> {
    rig.steps(id, &StepFilter::default()).await.unwrap().iter().map(|step| step.state).collect()
}

async fn until_finished(rig: &Rig, id: JobId) {
    until("the chain ends", async || rig.progress(id).await.finished).await;
}

async fn a_long_chain_runs_in_order_and_frees_its_keys(rig: Rig) {
    let middle = [ok(50).unique_key("step"), job(51, [Do::Return(7.into())]), job(52, [Do::Look])];
    let chain = Chain::of(quick(0..50).chain(middle).chain(quick(53..100)));
    let id = rig.dispatch(Workflow::new(chain).unique_key("chain")).await.unwrap();
    assert_eq!(rig.drain().await, (0..100).map(|step| step.to_string()).collect::<Vec<_>>());
    assert_eq!(rig.stage.notes().seen["52"]["results"][0], 7);
    assert_eq!(rig.counts(id).await, [100, 100, 0, 0, 0]);
    assert!(rig.progress(id).await.finished_at.is_some());
    assert_eq!((rig.rows("keys").await, rig.rows("outbox").await, rig.in_broker().await), (0, 0, 0));
}

async fn a_failure_deep_in_a_chain_stops_it(rig: Rig) {
    let id = rig.dispatch(Chain::of(quick(0..10).chain([fails_once(10)]).chain(quick(11..20)))).await.unwrap();
    assert_eq!(rig.drain().await.len(), 11);
    assert_eq!(rig.counts(id).await, [20, 10, 1, 9, 0]);
}

async fn a_cancel_stops_a_chain_that_is_under_way(rig: Rig) {
    let (id, worker) = halfway(&rig).await;
    assert_eq!(states(&rig, id).await[4..7], [State::Succeeded, State::Running, State::Waiting]);
    assert!(rig.elsewhere().await.cancel(id).await.unwrap());
    rig.stage.let_go(1);
    until_finished(&rig, id).await;
    worker.stop().await;
    assert_eq!((rig.stage.starts().len(), rig.counts(id).await), (6, [11, 6, 0, 5, 0]));
}

async fn steps_added_to_a_chain_that_is_under_way_are_counted(rig: Rig) {
    let (id, worker) = halfway(&rig).await;
    rig.elsewhere().await.add_to(id, [ok("added")]).await.unwrap();
    until("the added step ends", async || rig.progress(id).await.succeeded == 6).await;
    rig.stage.let_go(1);
    until_finished(&rig, id).await;
    worker.stop().await;
    assert_eq!(rig.counts(id).await, [12, 12, 0, 0, 0]);
}

async fn a_pause_holds_back_the_next_step(rig: Rig) {
    let (id, worker) = halfway(&rig).await;
    rig.pause("default").await.unwrap();
    rig.stage.let_go(1);
    until("the next step is queued", async || states(&rig, id).await[6] == State::Queued).await;
    assert_eq!(rig.stage.starts().len(), 6);
    rig.resume("default").await.unwrap();
    until_finished(&rig, id).await;
    worker.stop().await;
    assert_eq!(rig.stage.starts().len(), 11);
}

async fn the_next_step_waits_behind_older_jobs(rig: Rig) {
    let id = rig.dispatch(Chain::of([ok("first"), waits("second"), ok("third")])).await.unwrap();
    let worker = start(rig.worker().concurrency(2));
    rig.until_started(2).await;
    rig.dispatch_all([waits("beside"), ok("older")]).await.unwrap();
    rig.until_started(3).await;
    rig.stage.let_go(1);
    until_finished(&rig, id).await;
    rig.stage.let_go(1);
    worker.stop().await;
    assert_eq!(rig.stage.starts(), ["first", "second", "beside", "older", "third"]);
}
