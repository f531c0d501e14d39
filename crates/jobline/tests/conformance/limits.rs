//! Limits per key.

use jobline::{Batch, Limit, State, Stopped, Workflow};

use crate::act::{Do, job, ok, waits};
use crate::rig::{Rig, ms, secs, start, until};

on_every_broker!(
    a_rate_limit_spends_no_attempts,
    two_rates_on_one_key_both_hold,
    a_concurrency_limit_holds_across_workers_and_queues,
    a_blocked_overlap_looks_again_after_its_release_delay,
    a_blocked_key_delays_no_other,
    lanes_that_share_a_key_take_turns,
    a_hold_stops_jobs_and_permits_and_never_shortens,
    waiting_for_a_permit_spends_no_timeout,
    cancelled_jobs_use_none_of_a_rate,
    a_worker_runs_one_heavy_job_per_core,
    workflows_wait_for_room_under_their_limits,
);

async fn a_rate_limit_spends_no_attempts(rig: Rig) {
    rig.dispatch_all((0..20).map(|n| ok(n).tries(1).limit(Limit::rate("k", 2, secs(1000))))).await.unwrap();
    assert_eq!(rig.drain_sorted().await, ["0", "1"]);
    let key = &rig.keys().await.unwrap()[0];
    assert!(key.parked == 18 && key.opens_at.unwrap() > rig.now() + 800_000, "{key:?}");
    for _ in 0..9 {
        assert_eq!((rig.after(secs(500)).await.len(), rig.after(secs(500)).await.len()), (0, 2));
    }
    assert_eq!(rig.stage.notes().attempts, [1; 20]);
}

async fn two_rates_on_one_key_both_hold(rig: Rig) {
    let limited = |n| ok(n).limit(Limit::rate("k", 2, secs(100))).limit(Limit::rate("k", 3, secs(1000)));
    rig.dispatch_all((0..6).map(limited)).await.unwrap();
    for (wait, starts) in [(0, 2), (100, 1), (100, 0), (800, 2)] {
        assert_eq!(rig.after(secs(wait)).await.len(), starts);
    }
}

async fn a_concurrency_limit_holds_across_workers_and_queues(rig: Rig) {
    let limited = |n: usize| waits(n).queue(["a", "b"][n % 2]).limit(Limit::concurrency("k", 3));
    rig.dispatch_all((0..9).map(limited)).await.unwrap();
    let elsewhere = jobline::Worker::new(&rig.elsewhere().await, rig.jobs());
    let workers =
        [start(rig.worker().queues(["a"]).stop_when_empty()), start(elsewhere.queues(["b"]).stop_when_empty())];
    for started in [3, 6, 9] {
        rig.until_started(started).await;
        tokio::time::sleep(ms(200)).await;
        assert_eq!((rig.stage.starts().len(), rig.keys().await.unwrap()[0].running), (started, 3));
        rig.stage.let_go(3);
    }
    for worker in workers {
        assert_eq!(worker.ended().await, Stopped::Empty);
    }
    assert_eq!(rig.keys().await.unwrap(), []);
}

async fn a_blocked_overlap_looks_again_after_its_release_delay(rig: Rig) {
    let limit = Limit::without_overlapping("k").release_after(secs(600));
    rig.dispatch_all(["a", "b"].map(|name| ok(name).tries(1).limit(limit.clone()))).await.unwrap();
    assert_eq!(rig.drain().await, ["a"]);
    assert_eq!(rig.after(secs(600)).await, ["b"]);
}

async fn a_blocked_key_delays_no_other(rig: Rig) {
    let limited = |name: &str| ok(name).limit(Limit::rate(name, 1, secs(600)));
    rig.dispatch_all((0..10_000).map(|_| limited("a")).chain([limited("b"), ok("free")])).await.unwrap();
    assert_eq!(rig.drain_sorted().await, ["a", "b", "free"]);
    assert_eq!(rig.queues().await.unwrap()[0].parked, 9999);
    assert_eq!((rig.clear("default").await.unwrap(), rig.in_broker().await), (9999, 0));
}

async fn lanes_that_share_a_key_take_turns(rig: Rig) {
    let on_lane = |lane: &str| ok(lane).limit(Limit::rate("shared", 1, secs(600))).limit(Limit::concurrency(lane, 9));
    rig.dispatch_all(["a", "b", "c"].repeat(3).into_iter().map(on_lane)).await.unwrap();
    for _ in 0..2 {
        let mut round = [rig.after(secs(600)).await, rig.after(secs(600)).await, rig.after(secs(600)).await].concat();
        round.sort();
        assert_eq!(round, ["a", "b", "c"]);
    }
}

async fn a_hold_stops_jobs_and_permits_and_never_shortens(rig: Rig) {
    rig.hold("pace", secs(3600)).await.unwrap();
    rig.hold("pace", secs(1)).await.unwrap();
    assert!(rig.held_for("pace").await.unwrap().unwrap() > secs(3000));
    rig.dispatch_all([ok("limited").limit(Limit::concurrency("pace", 5)), job("asks", [Do::Pace(1, 1)]).tries(1)])
        .await
        .unwrap();
    assert_eq!(rig.drain().await, ["asks"]);
    assert_eq!(rig.after(secs(3000)).await.len(), 0);
    assert_eq!(rig.after(secs(700)).await.len(), 2);
    assert_eq!((rig.held_for("pace").await.unwrap(), rig.failures().await.len()), (None, 0));
}

async fn waiting_for_a_permit_spends_no_timeout(rig: Rig) {
    let began = std::time::Instant::now();
    let ids = rig
        .dispatch_all(["a", "b"].map(|name| job(name, [Do::Pace(3, 600)]).timeout(secs(1)).tries(1).tracked()))
        .await
        .unwrap();
    rig.drain().await;
    assert!(began.elapsed() >= ms(5 * 599));
    assert_eq!([rig.state(ids[0]).await, rig.state(ids[1]).await], [State::Succeeded; 2]);
}

async fn cancelled_jobs_use_none_of_a_rate(rig: Rig) {
    let limited = |name| ok(name).limit(Limit::rate("k", 1, secs(600)));
    let batch = rig.dispatch(Batch::new(["a", "b", "c"].map(limited))).await.unwrap();
    rig.cancel(batch).await.unwrap();
    rig.dispatch_all(["wanted", "next"].map(limited)).await.unwrap();
    assert_eq!(rig.drain().await, ["wanted"]);
}

async fn a_worker_runs_one_heavy_job_per_core(rig: Rig) {
    let cores = std::thread::available_parallelism().unwrap().get();
    rig.dispatch_all((0..3 * cores).map(|n| waits(n).limit(Limit::one_per_core()))).await.unwrap();
    let mut workers = Vec::new();
    for started in [cores, 2 * cores] {
        workers.push(start(rig.worker().concurrency(1000).stop_when_empty()));
        rig.until_started(started).await;
        tokio::time::sleep(ms(200)).await;
        assert_eq!(rig.stage.starts().len(), started);
    }
    rig.stage.let_go(3 * cores);
    for worker in workers {
        worker.ended().await;
    }
    assert_eq!(rig.stage.starts().len(), 3 * cores);
}

async fn workflows_wait_for_room_under_their_limits(rig: Rig) {
    let mut ids = Vec::new();
    for host in ["a", "a", "a", "b", "c"] {
        let workflow = Workflow::new(ok(host)).limit(Limit::concurrency(host, 1)).limit(Limit::concurrency("all", 2));
        ids.push(rig.dispatch(workflow.open()).await.unwrap());
    }
    assert_eq!(rig.drain_sorted().await, ["a", "b"]);
    assert_eq!(rig.progress(ids[1]).await.state, State::Waiting);
    rig.cancel(ids[1]).await.unwrap();
    for (ended, next) in [(3, "c"), (0, "a")] {
        rig.seal(ids[ended]).await.unwrap();
        assert_eq!(rig.drain().await, [next]);
    }
    rig.seal(ids[2]).await.unwrap();
    rig.cancel(ids[4]).await.unwrap();
    until("no slot is left", async || rig.rows("slots").await == 0).await;
}
