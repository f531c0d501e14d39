//! Outcomes, tries, backoff and timeouts.

use std::time::SystemTime;

use jobline::{Backoff, JobResult, Jobs, Json, Middleware, NewJob, Next, Options, Outcome, Run, State, Worker};

use crate::act::{Do, error, job, ok, waits};
use crate::rig::{Rig, ms, secs, start, until};

on_every_broker!(
    a_failing_job_climbs_its_ladder_then_fails_with_its_cause,
    a_backoff_starts_at_the_failure,
    snoozing_spends_no_attempt,
    a_panic_fails_one_attempt_only,
    exceptions_are_counted_apart_from_retries,
    a_deadline_ends_retries_and_snoozes,
    a_dispatch_overrides_its_kind_which_overrides_the_worker,
    a_timeout_ends_only_its_job,
    a_job_that_blocks_past_its_timeout_has_its_result_refused,
    an_unknown_kind_waits_for_a_newer_worker,
    an_undecodable_payload_fails_alone_and_keeps_its_bytes,
    middleware_wraps_in_order_and_may_skip_the_job,
);

async fn a_failing_job_climbs_its_ladder_then_fails_with_its_cause(rig: Rig) {
    let failing = job("a", [error("disk on fire")]).tries(3).backoff(Backoff::seconds([100, 1000]).jitter(0.0));
    let id = rig.dispatch(failing).await.unwrap();
    assert_eq!(rig.drain().await, ["a"]);
    for (wait, starts) in [(50, 0), (50, 1), (900, 0), (100, 1), (10_000, 0)] {
        assert_eq!(rig.after(secs(wait)).await.len(), starts);
    }
    let failed = &rig.failures().await[0];
    assert_eq!((failed.id, failed.attempts, &*failed.error, &*failed.kind), (id, 3, "disk on fire", "act"));
    assert_eq!(rig.stage.notes().hooks, ["a: disk on fire"]);
    assert_eq!(rig.stage.notes().attempts, [1, 2, 3]);
    let totals = &rig.totals().await.unwrap()[0];
    assert_eq!((totals.done, totals.retried, totals.failed, rig.in_broker().await), (0, 2, 1, 0));
}

async fn a_backoff_starts_at_the_failure(rig: Rig) {
    let slow = job("a", [Do::WaitThen(Do::Retry.into())]).timeout(secs(0)).backoff(Backoff::seconds([100]).jitter(0.0));
    let id = rig.dispatch(slow.tracked()).await.unwrap();
    let worker = start(rig.worker().lease(secs(10_000)));
    rig.until_started(1).await;
    jobline::testing::advance(&rig, secs(500)).await;
    let before_the_failure = rig.now();
    rig.stage.let_go(1);
    worker.stop().await;
    let job = rig.job(id).await.unwrap().unwrap();
    assert!(job.state == State::Scheduled && job.at >= before_the_failure + 100_000, "{job:?}");
}

async fn snoozing_spends_no_attempt(rig: Rig) {
    let id = rig.dispatch(job("a", [Do::Snooze(300), Do::Succeed]).tries(1).tracked()).await.unwrap();
    rig.drain().await;
    let snoozed = rig.job(id).await.unwrap().unwrap();
    assert_eq!((snoozed.state, snoozed.attempts), (State::Scheduled, 0));
    assert_eq!(rig.after(secs(300)).await, ["a"]);
    let done = rig.job(id).await.unwrap().unwrap();
    assert_eq!((done.state, done.attempts), (State::Succeeded, 1));
}

async fn a_panic_fails_one_attempt_only(rig: Rig) {
    rig.dispatch_all([job("a", [Do::Panic, Do::Succeed]), job("b", [Do::Panic]).tries(1), ok("c")]).await.unwrap();
    let mut starts = [rig.drain().await, rig.after(secs(5)).await].concat();
    starts.sort();
    assert_eq!(starts, ["a", "a", "b", "c"]);
    assert_eq!(rig.stage.notes().hooks, ["b: panicked: oops"]);
}

async fn exceptions_are_counted_apart_from_retries(rig: Rig) {
    let script = [Do::Retry, error("first"), Do::Retry, error("second"), Do::Succeed];
    rig.dispatch(job("a", script).tries(25).max_exceptions(2).backoff(Backoff::seconds([0]))).await.unwrap();
    assert_eq!(rig.drain().await.len(), 4);
    assert_eq!(rig.failures().await[0].error, "second");
}

async fn a_deadline_ends_retries_and_snoozes(rig: Rig) {
    let backoff = Backoff::seconds([1000]).jitter(0.0);
    let retries = job("a", [error("down")]).retry_until(SystemTime::now() + secs(4500)).backoff(backoff.clone());
    let snoozes = job("b", [error("busy"), Do::Snooze(5000)]).retry_for(secs(4500)).backoff(backoff);
    let ids = rig.dispatch_all([retries, snoozes]).await.unwrap();
    rig.drain().await;
    for _ in 0..6 {
        rig.after(secs(1000)).await;
    }
    let (retried, snoozed) =
        (rig.failed_job(ids[0]).await.unwrap().unwrap(), rig.failed_job(ids[1]).await.unwrap().unwrap());
    assert_eq!((retried.attempts, &*retried.error), (5, "down"));
    assert_eq!((snoozed.attempts, &*snoozed.error), (1, "it snoozed past its deadline; its last error: busy"));
}

async fn a_dispatch_overrides_its_kind_which_overrides_the_worker(rig: Rig) {
    let fail = |_| async { Ok(Outcome::retry("no")) };
    let jobs = Jobs::new().handle("set", Options::new().tries(4), fail).handle("unset", Options::new(), fail);
    let new = |kind| NewJob::raw(kind, "{}", Options::new());
    let ids = rig.dispatch_all([new("set").tries(2), new("set"), new("unset")]).await.unwrap();
    let defaults = Options::new().tries(6).backoff(Backoff::seconds([0]));
    start(Worker::new(&rig, jobs).defaults(defaults).stop_when_empty()).ended().await;
    for (id, attempts) in ids.into_iter().zip([2, 4, 6]) {
        assert_eq!(rig.failed_job(id).await.unwrap().unwrap().attempts, attempts);
    }
}

async fn a_timeout_ends_only_its_job(rig: Rig) {
    let others = rig.dispatch_all(["b", "c", "d"].map(|name| waits(name).tracked())).await.unwrap();
    let worker = start(rig.worker());
    rig.until_started(3).await;
    let hangs = job("a", [Do::HangInTransaction]).timeout(secs(1)).backoff(Backoff::seconds([600])).tracked();
    let id = rig.dispatch(hangs).await.unwrap();
    until("it backs off", async || rig.state(id).await == State::Scheduled).await;
    assert_eq!(rig.job(id).await.unwrap().unwrap().error.unwrap(), "timed out after 1s");
    rig.stage.let_go(3);
    worker.stop().await;
    for id in others {
        assert_eq!(rig.state(id).await, State::Succeeded);
    }
    assert_eq!(rig.stage.starts().len(), 4);
}

async fn a_job_that_blocks_past_its_timeout_has_its_result_refused(rig: Rig) {
    let id = rig.dispatch(job("a", [Do::Block(2000)]).timeout(ms(300)).tries(1).tracked()).await.unwrap();
    let other = rig.dispatch(ok("b").tracked().delay(ms(100))).await.unwrap();
    let worker = start(rig.worker());
    until("both end", async || rig.state(id).await.has_ended() && rig.state(other).await.has_ended()).await;
    tokio::time::sleep(secs(2)).await;
    worker.stop().await;
    assert_eq!((rig.state(id).await, rig.state(other).await), (State::Failed, State::Succeeded));
    assert_eq!(rig.stage.notes().hooks, ["a: timed out after 300ms"]);
}

async fn an_unknown_kind_waits_for_a_newer_worker(rig: Rig) {
    rig.dispatch_all([ok("a").tries(1), ok("b").tries(1).tracked()]).await.unwrap();
    for _ in 0..3 {
        jobline::testing::drain(&rig, &Jobs::new()).await;
        jobline::testing::advance(&rig, secs(60)).await;
    }
    assert_eq!(rig.drain_sorted().await, ["a", "b"]);
    assert_eq!(rig.stage.notes().attempts, [1, 1]);
}

async fn an_undecodable_payload_fails_alone_and_keeps_its_bytes(rig: Rig) {
    let payload = r#"{"name": 7,  "more":[]}"#;
    let ids = rig.dispatch_all([NewJob::raw("act", payload, Options::new()), ok("b")]).await.unwrap();
    assert_eq!(rig.drain().await, ["b"]);
    let failed = rig.failed_job(ids[0]).await.unwrap().unwrap();
    assert_eq!(failed.payload, payload);
    assert!(failed.error.starts_with("the payload cannot be read"), "{}", failed.error);
}

async fn middleware_wraps_in_order_and_may_skip_the_job(rig: Rig) {
    struct Tag(&'static str);
    impl Middleware for Tag {
        async fn call(&self, run: &Run, next: Next<'_>) -> JobResult {
            let inner = if run.queue_name() == "skipped" { Outcome::Done } else { next.run().await? };
            Outcome::result(format!(
                "{}({})",
                self.0,
                if let Outcome::Result(inner) = &inner { inner.parse()? } else { "" }
            ))
        }
    }
    let jobs =
        rig.jobs().middleware(Tag("outer")).middleware_for("other", Tag("never")).middleware_for("act", Tag("inner"));
    let ids = rig.dispatch_all([ok("a").tracked(), ok("b").tracked().queue("skipped")]).await.unwrap();
    jobline::testing::drain(&rig, &jobs).await;
    assert_eq!(rig.stage.starts(), ["a"]);
    for (id, result) in ids.into_iter().zip(["outer(inner())", "outer()"]) {
        assert_eq!(rig.job(id).await.unwrap().unwrap().result, Json::of(result).ok());
    }
}
