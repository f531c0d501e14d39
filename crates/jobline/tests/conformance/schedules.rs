//! Schedules: one run a tick, catching up, and overlapping.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use futures_util::future::try_join_all;
use jobline::schedule::{CatchUp, Schedule, Schedules};
use jobline::testing::{advance, drain};
use jobline::{Jobs, Outcome, Queue, State};

use crate::act::ok;
use crate::rig::{Rig, ms, secs, start, until};

on_every_broker!(
    three_schedulers_dispatch_one_job_a_tick,
    missed_ticks_are_caught_up_as_the_policy_says,
    a_restart_does_not_reset_an_interval,
    a_tick_is_skipped_while_the_last_run_has_not_ended,
    a_worker_fires_closures_and_commands,
);

const HOUR: i64 = 3_600_000;

fn only(schedule: Schedule) -> Schedules {
    Schedules::new().with("it", schedule).unwrap()
}

/// Moves the clock to this many minutes past the next full hour.
async fn next_hour(queue: &Queue, minutes: i64) {
    advance(queue, ms((HOUR - queue.now() % HOUR + minutes * 60_000) as u64)).await;
}

async fn three_schedulers_dispatch_one_job_a_tick(rig: Rig) {
    let schedules = only(Schedule::job("hourly", ok("tick")).unwrap());
    next_hour(&rig, 1).await;
    for expected in [0, 1, 1, 1] {
        let fired = try_join_all([(); 3].map(|()| schedules.fire_due(&rig))).await.unwrap();
        assert_eq!((fired.concat().len(), rig.drain().await.len()), (expected, expected));
        next_hour(&rig, 1).await;
    }
    let listed = schedules.list(&rig).await.unwrap().remove(0);
    let this_hour = rig.now() / HOUR * HOUR;
    assert_eq!((listed.last_run, listed.next_runs[0]), (Some(this_hour - HOUR), this_hour + HOUR));
    assert_eq!(rig.state(listed.last_job.unwrap()).await, State::Succeeded);
}

async fn missed_ticks_are_caught_up_as_the_policy_says(rig: Rig) {
    let policies = [("skip", CatchUp::Skip), ("once", CatchUp::Once), ("all", CatchUp::All)];
    let schedules = policies.into_iter().fold(Schedules::new(), |all, (name, policy)| {
        all.with(name, Schedule::job("hourly", ok(name)).unwrap().catch_up(policy).without_overlapping()).unwrap()
    });
    next_hour(&rig, 20).await;
    schedules.fire_due(&rig).await.unwrap();
    advance(&rig, secs(3 * 3600)).await;
    schedules.fire_due(&rig).await.unwrap();
    assert_eq!(rig.drain_sorted().await, ["all", "all", "all", "once"]);
    next_hour(&rig, 0).await;
    advance(&rig, secs(1)).await;
    schedules.fire_due(&rig).await.unwrap();
    assert_eq!(rig.drain_sorted().await, ["all", "once", "skip"]);
}

async fn a_restart_does_not_reset_an_interval(rig: Rig) {
    next_hour(&rig, 5).await;
    let mut runs = Vec::new();
    for _ in 0..7 {
        runs.push(only(Schedule::job("every 60 minutes", ok("tick")).unwrap()).fire_due(&rig).await.unwrap().len());
        advance(&rig, secs(20 * 60)).await;
    }
    assert_eq!(runs, [0, 0, 0, 1, 0, 0, 1]);
}

async fn a_tick_is_skipped_while_the_last_run_has_not_ended(rig: Rig) {
    let schedules = only(Schedule::job("hourly", ok("tick")).unwrap().without_overlapping());
    let tick = async || {
        next_hour(&rig, 1).await;
        schedules.fire_due(&rig).await.unwrap().pop().map(|fired| fired.overlapped)
    };
    assert_eq!([tick().await, tick().await, tick().await], [None, Some(false), Some(true)]);
    assert_eq!(rig.drain().await, ["tick"]);
    assert_eq!(tick().await, Some(false));
}

async fn a_worker_fires_closures_and_commands(rig: Rig) {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let closure = Schedule::call("every second", move |_| {
        counter.fetch_add(1, SeqCst);
        async { Ok(Outcome::Done) }
    });
    let command = Schedule::command("* * * * * *", ["sh", "-c", "echo no disk >&2; exit 3"]).unwrap();
    let schedules = only(closure.unwrap()).with("other", command).unwrap();
    let worker = start(schedules.worker(&rig, Jobs::new()));
    until("both have run", async || calls.load(SeqCst) >= 2 && !rig.failures().await.is_empty()).await;
    worker.stop().await;
    drain(&rig, &schedules.register(Jobs::new())).await;
    let failure = rig.failures().await.remove(0);
    assert_eq!((&*failure.kind, failure.attempts), ("schedule.other", 1));
    assert!(failure.error.contains("no disk"), "{}", failure.error);
}
