//! Leases, queue order, pausing and stopping.

use jobline::testing::advance;
use jobline::{Batch, Chain, Json, Limit, State, Stopped, Worker};

use crate::act::{Do, job, ok, waits};
use crate::rig::{Rig, ms, secs, start, until};

on_every_broker!(
    a_job_that_blocks_its_thread_keeps_its_lease,
    a_worker_that_lost_its_lease_cannot_end_the_job,
    a_job_that_keeps_killing_workers_runs_alone_and_only_it_fails,
    stopping_finishes_running_jobs_and_takes_no_more,
    jobs_that_outlast_the_grace_go_back_at_no_cost,
    strict_order_empties_the_first_queue_first,
    weights_share_the_starts_and_no_queue_starves,
    a_worker_takes_no_more_than_it_can_run,
    an_idle_worker_is_woken_from_elsewhere,
    a_pause_reaches_every_worker_and_outlasts_them,
    a_worker_stops_after_its_jobs_or_on_a_restart,
    stopping_when_empty_waits_for_throttled_jobs,
);

async fn a_job_that_blocks_its_thread_keeps_its_lease(rig: Rig) {
    rig.dispatch(job("a", [Do::Block(10_000)])).await.unwrap();
    let (builder, jobs) = (rig.builder().await, rig.jobs());
    // With one thread, the job stalls everything but the heartbeat.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let blocked = tokio::task::spawn_blocking(move || {
        let work = async {
            Worker::new(&builder.connect().await?, jobs)
                .lease(secs(3))
                .max_jobs(1)
                .run_until(std::future::pending())
                .await
        };
        runtime.block_on(work)
    });
    rig.until_started(1).await;
    let rescuer = start(rig.worker());
    assert_eq!(blocked.await.unwrap().unwrap(), Stopped::MaxJobs);
    rescuer.stop().await;
    assert_eq!((rig.stage.starts().len(), rig.in_broker().await), (1, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_long_write_to_sqlite_costs_no_worker_its_lease() {
    let rig = Rig::sqlite().await;
    rig.dispatch(waits("a")).await.unwrap();
    let worker = start(Worker::new(&rig.elsewhere().await, rig.jobs()).lease(secs(3)));
    rig.until_started(1).await;
    let write = rig.db().begin().await.unwrap();
    tokio::time::sleep(secs(5)).await;
    assert!(rig.workers().await.unwrap()[0].alive);
    drop(write);
    rig.stage.let_go(1);
    worker.stop().await;
}

async fn a_worker_that_lost_its_lease_cannot_end_the_job(rig: Rig) {
    let late = |name| job(name, [Do::WaitThen(Do::Return("late".into()).into()), Do::Return("in time".into())]);
    let step = rig.dispatch(late("step").tracked()).await.unwrap();
    rig.dispatch(job("plain", [Do::WaitThen(Do::Retry.into()), Do::Succeed])).await.unwrap();
    let frozen = start(Worker::new(&rig.elsewhere().await, rig.jobs()).lease(secs(1000)).concurrency(2));
    rig.until_started(2).await;
    assert_eq!(rig.after(secs(1001)).await.len(), 4);
    rig.stage.let_go(2);
    frozen.stop().await;
    assert_eq!(rig.job(step).await.unwrap().unwrap().result, Json::of("in time").ok());
    assert_eq!(rig.stage.notes().attempts, [1; 4]);
    assert_eq!(rig.in_broker().await, 0);
}

async fn a_job_that_keeps_killing_workers_runs_alone_and_only_it_fails(rig: Rig) {
    let poison = job("poison", [Do::Hang]).unique_key("k").limit(Limit::without_overlapping("k"));
    let bystander = job("bystander", [Do::Hang, Do::Hang, Do::Succeed]);
    let id = rig.dispatch(Batch::new([poison, bystander]).allow_failures().finally(ok("finally"))).await.unwrap();
    for crash in 1..=3 {
        let worker = tokio::spawn(rig.worker().lease(secs(1000)).run_until(std::future::pending()));
        let starts = |name: &str| rig.stage.starts().iter().filter(|started| *started == name).count();
        until("they run", async || starts("poison") == crash && starts("bystander") >= crash.min(2)).await;
        if crash == 3 {
            let running: Vec<_> = rig.workers().await.unwrap().into_iter().flat_map(|worker| worker.jobs).collect();
            assert_eq!(running.len(), 1);
        }
        worker.abort();
        worker.await.unwrap_err();
        advance(&rig, secs(1001)).await;
    }
    assert_eq!(rig.drain().await.last().unwrap(), "finally");
    assert_eq!(rig.stage.notes().hooks, ["poison: its worker died 3 times while running it"]);
    assert_eq!(rig.counts(id).await, [2, 1, 1, 0, 0]);
    assert_eq!(
        (rig.rows("keys").await, rig.keys().await.unwrap().len(), rig.workers().await.unwrap().len()),
        (0, 0, 0)
    );
}

async fn stopping_finishes_running_jobs_and_takes_no_more(rig: Rig) {
    let ids = rig.dispatch_all([waits("a").tracked(), ok("b").tracked()]).await.unwrap();
    let worker = start(rig.worker().concurrency(1));
    rig.until_started(1).await;
    let (stopped, ()) = tokio::join!(biased; worker.stop(), async {
        tokio::time::sleep(ms(500)).await;
        rig.stage.let_go(1);
    });
    assert_eq!(
        (stopped, rig.state(ids[0]).await, rig.state(ids[1]).await),
        (Stopped::Asked, State::Succeeded, State::Queued)
    );
    assert_eq!(rig.workers().await.unwrap(), []);
}

async fn jobs_that_outlast_the_grace_go_back_at_no_cost(rig: Rig) {
    rig.dispatch(Chain::new(job("a", [Do::Hang, Do::Succeed]).tries(1)).then(ok("b"))).await.unwrap();
    let worker = start(rig.worker().grace(secs(0)));
    rig.until_started(1).await;
    worker.stop().await;
    assert_eq!(rig.drain().await, ["a", "a", "b"]);
    assert_eq!(rig.stage.notes().attempts, [1; 3]);
}

async fn fill(rig: &Rig, jobs: usize) {
    for queue in ["low", "high"] {
        rig.dispatch_all((0..jobs).map(|_| ok(queue).queue(queue))).await.unwrap();
    }
}

async fn strict_order_empties_the_first_queue_first(rig: Rig) {
    fill(&rig, 2).await;
    rig.dispatch(ok("elsewhere")).await.unwrap();
    start(rig.worker().queues(["high", "low"]).concurrency(1).stop_when_empty()).ended().await;
    assert_eq!(rig.stage.starts(), ["high", "high", "low", "low"]);
}

async fn weights_share_the_starts_and_no_queue_starves(rig: Rig) {
    fill(&rig, 1000).await;
    let low = || rig.stage.take_starts().iter().filter(|name| *name == "low").count();
    start(rig.worker().weighted([("high", 3), ("low", 1)]).concurrency(7).max_jobs(1000)).ended().await;
    assert_eq!(low(), 250);
    start(rig.worker().concurrency(1).max_jobs(20)).ended().await;
    assert_eq!(low(), 10);
}

async fn a_worker_takes_no_more_than_it_can_run(rig: Rig) {
    rig.dispatch_all((0..5).map(waits)).await.unwrap();
    let worker = start(rig.worker().concurrency(2));
    rig.until_started(2).await;
    let (queue, workers) = (rig.queues().await.unwrap().remove(0), rig.workers().await.unwrap());
    assert_eq!((queue.ready, queue.running, workers[0].pid, workers[0].jobs.len()), (3, 2, std::process::id(), 2));
    rig.stage.let_go(5);
    worker.stop().await;
}

async fn an_idle_worker_is_woken_from_elsewhere(rig: Rig) {
    let worker = start(rig.worker().queues(["default"]).poll(secs(3600)));
    let producer = rig.elsewhere().await;
    let jobs = [ok("a"), ok("b").delay(ms(300)), ok("c").limit(Limit::without_overlapping("k")), ok("d").tracked()];
    for (started, job) in (1..).zip(jobs) {
        tokio::time::sleep(ms(200)).await;
        producer.dispatch(job).await.unwrap();
        rig.until_started(started).await;
    }
    worker.stop().await;
}

async fn a_pause_reaches_every_worker_and_outlasts_them(rig: Rig) {
    rig.elsewhere().await.pause("mail").await.unwrap();
    rig.dispatch_all([ok("paused").queue("mail"), ok("other")]).await.unwrap();
    assert_eq!(rig.drain().await, ["other"]);
    assert_eq!(rig.drain().await.len(), 0);
    assert!(rig.queues().await.unwrap()[1].paused);
    let worker = start(rig.worker());
    rig.resume("mail").await.unwrap();
    rig.until_started(1).await;
    worker.stop().await;
}

async fn a_worker_stops_after_its_jobs_or_on_a_restart(rig: Rig) {
    rig.restart_workers().await.unwrap();
    rig.dispatch_all((0..5).map(ok)).await.unwrap();
    assert_eq!(start(rig.worker().max_jobs(3)).ended().await, Stopped::MaxJobs);
    assert_eq!(rig.stage.starts().len(), 3);
    let worker = start(rig.worker());
    rig.until_started(5).await;
    rig.restart_workers().await.unwrap();
    assert_eq!(worker.ended().await, Stopped::Restart);
}

async fn stopping_when_empty_waits_for_throttled_jobs(rig: Rig) {
    let throttled = (0..3).map(|n| ok(n).limit(Limit::rate("k", 1, ms(400))));
    rig.dispatch_all(throttled.chain([ok("delayed").delay(secs(600)).limit(Limit::rate("other", 1, secs(1)))]))
        .await
        .unwrap();
    assert_eq!(start(rig.worker().stop_when_empty()).ended().await, Stopped::Empty);
    assert_eq!(rig.stage.starts(), ["0", "1", "2"]);
}
