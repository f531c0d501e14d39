//! The ways to hand in a job.

use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use jobline::testing::{TestQueue, advance, drain};
use jobline::{
    Batch, Chain, Connection, Error, FailedFilter, Jobs, Json, Limit, NewJob, Options, Outcome, Queue, Run, State,
    Worker,
};

use crate::act::{Act, Do, Stage, act, fails_once, job, ok};
use crate::rig::{Rig, new_prefix, redis_url, secs, start};

on_every_broker!(
    jobs_run_in_the_order_of_dispatch,
    a_delay_or_start_time_holds_a_job_back,
    payloads_and_ids_stay_byte_identical,
    a_job_exists_only_if_the_callers_transaction_commits,
    bad_input_is_refused_and_nothing_is_sent,
    named_connections_keep_their_jobs_apart,
    a_tracked_job_keeps_its_result_and_can_be_cancelled,
);

async fn jobs_run_in_the_order_of_dispatch(rig: Rig) {
    rig.dispatch_all((0..20).map(ok)).await.unwrap();
    rig.dispatch(ok(20)).await.unwrap();
    start(rig.worker().concurrency(1).stop_when_empty()).ended().await;
    assert_eq!(rig.stage.starts(), (0..=20).map(|n| n.to_string()).collect::<Vec<_>>());
}

async fn a_delay_or_start_time_holds_a_job_back(rig: Rig) {
    let later = ok("later").start_at(SystemTime::now() + secs(2000)).tracked();
    let limited = ok("limited").delay(secs(3000)).limit(Limit::without_overlapping("k"));
    rig.dispatch_all([later, limited, ok("soon").delay(secs(1000)), ok("now"), ok("never").delay(secs(u64::MAX))])
        .await
        .unwrap();
    let queue = &rig.queues().await.unwrap()[0];
    assert_eq!((queue.ready, queue.delayed, queue.parked, queue.oldest_due.is_some()), (1, 4, 0, true));
    assert_eq!(rig.drain().await, ["now"]);
    for name in ["soon", "later", "limited"] {
        assert_eq!(rig.after(secs(1000)).await, [name]);
    }
}

async fn payloads_and_ids_stay_byte_identical(rig: Rig) {
    let payload = r#"{"n":9007199254740993, "id":300000000,"list":[],"text":"\u0000é"}"#;
    let seen = Arc::new(Mutex::new(Vec::new()));
    let noted = seen.clone();
    let jobs = Jobs::new().handle("raw", Options::new().tries(2), move |run: Run| {
        noted.lock().unwrap().push((run.id(), run.payload().to_vec()));
        async { Ok(Outcome::retry("again")) }
    });
    let new = NewJob::raw("raw", payload, Options::new()).delay(secs(5)).limit(Limit::rate("k", 9, secs(1)));
    let id = rig.dispatch(new).await.unwrap();
    for round in 0..3 {
        if round == 2 {
            assert_eq!(rig.failed_job(id).await.unwrap().unwrap().payload, payload);
            rig.retry_failed(&FailedFilter::id(id)).await.unwrap();
        }
        advance(&rig, secs(10)).await;
        drain(&rig, &jobs).await;
    }
    assert_eq!(seen.lock().unwrap()[..3], vec![(id, payload.as_bytes().to_vec()); 3]);
}

async fn a_job_exists_only_if_the_callers_transaction_commits(rig: Rig) {
    for commits in [false, true] {
        let mut tx = rig.db().begin().await.unwrap();
        assert!(!rig.dispatch_in(&mut tx, ok("job").unique_key("k")).await.unwrap().duplicate);
        rig.dispatch_in(&mut tx, Chain::new(ok("step"))).await.unwrap();
        if commits { tx.commit().await } else { tx.rollback().await }.unwrap();
        assert_eq!(rig.drain_sorted().await, if commits { &["job", "step"][..] } else { &[] });
        assert_eq!(rig.rows("keys").await, 0);
    }
}

async fn bad_input_is_refused_and_nothing_is_sent(rig: Rig) {
    let huge = NewJob::raw("act", vec![b' '; jobline::MAX_PAYLOAD + 1], Options::new());
    let bad = [
        (huge, "bytes of payload"),
        (ok("a").queue("a b"), "the queue"),
        (ok("a").connection("nowhere"), "nowhere"),
        (ok("a").unique_key("\0"), "a key"),
        (ok("a").limit(Limit::rate("k", 0, secs(1))), "above zero"),
    ];
    for (job, cause) in bad {
        for refused in
            [rig.dispatch_all([ok("b"), job.clone()]).await.err(), rig.dispatch(Batch::new([ok("b"), job])).await.err()]
        {
            assert!(matches!(&refused, Some(Error::Invalid(message)) if message.contains(cause)), "{refused:?}");
        }
    }
    let deep = (0..100).fold(Chain::new(ok("a")), |inner, _| Chain::new(inner));
    assert!(rig.dispatch(deep).await.unwrap_err().to_string().contains("nested groups"));
    assert_eq!((rig.in_broker().await, rig.rows("steps").await), (0, 0));
}

async fn named_connections_keep_their_jobs_apart(rig: Rig) {
    let builder = rig.builder().await.prefix(new_prefix());
    let queue = builder.connection("other", Connection::Redis(redis_url())).connect().await.unwrap();
    queue.dispatch(Chain::new(ok("there").connection("other")).then(ok("here"))).await.unwrap();
    for (connection, starts) in [("default", &[][..]), ("other", &["there"]), ("other", &[]), ("default", &["here"])] {
        start(Worker::new(&queue, rig.jobs()).connection(connection).stop_when_empty()).ended().await;
        assert_eq!(rig.stage.take_starts(), starts);
    }
}

async fn a_tracked_job_keeps_its_result_and_can_be_cancelled(rig: Rig) {
    let too_large = job("large", [Do::Return("x".repeat(jobline::MAX_RESULT).into())]).tracked();
    let ids =
        rig.dispatch_all([job("a", [Do::Return(42.into())]).tracked(), ok("b").tracked(), too_large]).await.unwrap();
    assert!(rig.cancel(ids[1]).await.unwrap());
    assert_eq!(rig.drain_sorted().await, ["a", "large"]);
    assert_eq!(rig.job(ids[0]).await.unwrap().unwrap().result, Json::of(42).ok());
    assert_eq!(rig.state(ids[1]).await, State::Cancelled);
    assert!(rig.job(ids[2]).await.unwrap().unwrap().error.unwrap().contains("bytes of result"));
    assert!(!rig.cancel(ids[0]).await.unwrap());
    let plain = rig.dispatch(ok("c")).await.unwrap();
    assert!(matches!(rig.cancel(plain).await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn the_sync_driver_runs_jobs_and_workflows_before_dispatch_returns() {
    for store in jobline::sql::testing::TestDb::both().await {
        let stage = Stage::default();
        let jobs = Jobs::new().register::<Act>(stage.clone()).handle("nested", Options::new(), |run: Run| async move {
            run.queue().dispatch(ok("inner")).await?;
            Ok(Outcome::Done)
        });
        let queue =
            Queue::builder(store.db.clone()).connection("default", Connection::Sync(jobs)).connect().await.unwrap();
        queue.dispatch(NewJob::raw("nested", "{}", Options::new())).await.unwrap();
        assert_eq!(stage.take_starts(), ["inner"]);
        let id = queue.dispatch(Chain::new(fails_once("a")).then(ok("b")).catch(ok("catch"))).await.unwrap();
        assert_eq!(stage.take_starts(), ["a", "catch"]);
        queue.retry_failed(&FailedFilter::id(id)).await.unwrap();
        assert_eq!(stage.take_starts(), ["a", "b"]);
    }
}

#[tokio::test]
async fn a_test_queue_shows_what_was_dispatched_and_runs_it_on_request() {
    let stage = Stage::default();
    let queue = TestQueue::new(Jobs::new().register::<Act>(stage.clone())).await;
    queue.dispatch(ok("a").delay(secs(60))).await.unwrap();
    queue.drain().await;
    assert_eq!((queue.dispatched::<Act>().await.len(), stage.starts().len()), (1, 0));
    queue.advance(secs(60)).await;
    queue.drain().await;
    assert_eq!((queue.dispatched::<Act>().await.len(), stage.starts().len()), (0, 1));
    assert_eq!(queue.dispatch_inline(act("b", [Do::Snooze(1)]), &stage).await.unwrap(), Outcome::Snooze(secs(1)));
}

#[tokio::test]
async fn of_two_transactions_with_one_key_the_second_wins_if_the_first_rolls_back() {
    let rig = Rig::redis().await;
    let pool = rig.db().postgres_pool().unwrap();
    let (mut first, mut second) = (pool.begin().await.unwrap(), pool.begin().await.unwrap());
    rig.dispatch_in(&mut *first, ok("first").unique_key("k")).await.unwrap();
    let rolls_back = async {
        tokio::time::sleep(crate::rig::ms(200)).await;
        first.rollback().await.unwrap();
    };
    let (dispatched, ()) = tokio::join!(rig.dispatch_in(&mut *second, ok("second").unique_key("k")), rolls_back);
    assert!(!dispatched.unwrap().duplicate);
    second.commit().await.unwrap();
    assert_eq!(rig.drain().await, ["second"]);
}
