//! Lost replies, and workers that die between any two writes.

use std::time::Duration;

use jobline::sql::query;
use jobline::sql::testing::TestDb;
use jobline::{Batch, Chain, Queue, State};
use jobline_faults::proxy::Proxy;
use jobline_faults::roles::connect;
use jobline_faults::servers::Redis;

use crate::support::{Starts, job, until, until_empty};

/// A proxy in front of the server that `url` names, and the URL through it.
async fn behind_proxy(url: &str) -> (Proxy, String) {
    let port = url.rsplit(':').next().unwrap().split('/').next().unwrap();
    let proxy = Proxy::start(port.parse().unwrap()).await.unwrap();
    let url = url.replace(&format!(":{port}"), &format!(":{}", proxy.port));
    (proxy, url)
}

/// `applied` marks the request whose reply is to be lost.
async fn lose_replies(queue: &Queue, proxy: &Proxy, applied: &[u8]) {
    proxy.drop_reply_to(applied);
    queue.dispatch(job("enqueued")).await.unwrap();
    assert!(!proxy.is_armed());
    assert_eq!(queue.queues().await.unwrap()[0].ready, 1);

    let starts = Starts::default();
    starts.work(queue);
    for round in 0..20 {
        // By now the worker's calls dominate: those that lease, retry and finish.
        let name = format!("flaky {round}");
        queue.dispatch(if round % 2 == 0 { job(&name) } else { job(&name).tracked() }).await.unwrap();
        tokio::time::sleep(Duration::from_micros(300 * round)).await;
        proxy.drop_reply_to(applied);
        until("it is retried", async || starts.attempts(&name).len() >= 2).await;
        // If the worker was quicker, the reply lost would be the next dispatch's, and a recorded one then fails.
        proxy.disarm();
    }
    until_empty(queue).await;
    assert_eq!(starts.attempts("enqueued"), [1]);
    assert!((0..20).all(|round| starts.attempts(&format!("flaky {round}")) == [1, 2]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lost_reply_from_redis_doubles_no_job_and_no_attempt() {
    let (store, redis) = (TestDb::postgres().await, Redis::start("").await.unwrap());
    let (proxy, url) = behind_proxy(&redis.url()).await;
    let queue = connect(&store.url, Some(&url)).await.unwrap();
    // The script must be loaded, or the lost reply would be that of a refusal.
    queue.dispatch(job("cleared")).await.unwrap();
    queue.clear("default").await.unwrap();
    lose_replies(&queue, &proxy, b"EVALSHA").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_job_that_ends_after_a_lost_reply_does_not_run_again() {
    let (store, redis) = (TestDb::postgres().await, Redis::start("").await.unwrap());
    let (proxy, url) = behind_proxy(&redis.url()).await;
    let (starts, queue) = (Starts::default(), connect(&store.url, Some(&redis.url())).await.unwrap());
    // They are leased together. The call that acknowledges the first leaves the second held.
    queue.dispatch_all([job("gated"), job("slow")]).await.unwrap();
    starts.work(&connect(&store.url, Some(&url)).await.unwrap());
    starts.until_started("slow").await;
    // Of the worker's calls, only an exchange names its queue.
    proxy.drop_reply_to(b"\r\ndefault\r\n");
    starts.open_gate();
    until_empty(&queue).await;
    assert_eq!(starts.count(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lost_reply_from_postgres_doubles_no_job_and_no_attempt() {
    let store = TestDb::postgres().await;
    let (proxy, url) = behind_proxy(&store.url).await;
    lose_replies(&connect(&url, None).await.unwrap(), &proxy, b"COMMIT").await;
}

/// Cuts a worker off from Postgres at each start and end of a transaction in turn, until it gets through the workflow.
async fn die_at_every_write(redis: Option<&str>) {
    let store = TestDb::postgres().await;
    for boundary in 0.. {
        let (starts, queue) = (Starts::default(), connect(&store.url, redis).await.unwrap());
        let workflow = Chain::new(job("first")).then(Batch::new([job("member")]).then(job("then")));
        let id = queue.dispatch(workflow).await.unwrap();
        let (proxy, url) = behind_proxy(&store.url).await;
        let doomed = connect(&url, redis).await.unwrap();
        let jobs = starts.jobs();
        let died = tokio::select! {
            () = proxy.blow_after(boundary) => true,
            () = jobline::testing::drain(&doomed, &jobs) => false,
        };
        drop(proxy);
        // Past its lease, and past the time that it had to push what it committed.
        jobline::testing::advance(&queue, Duration::from_secs(60)).await;
        jobline::testing::drain(&queue, &jobs).await;
        let progress = queue.workflow(id).await.unwrap().unwrap();
        assert_eq!(
            (progress.state, progress.succeeded, progress.pending),
            (State::Succeeded, 2, 0),
            "at boundary {boundary}"
        );
        // Only the job that was running at the cut may run again.
        assert!((3..=4).contains(&starts.count()) && !starts.attempts("then").is_empty(), "at boundary {boundary}");
        queue.db().close().await;
        if !died {
            return assert!(boundary >= 6);
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_that_dies_at_any_write_moves_a_workflow_once_on_postgres() {
    die_at_every_write(None).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_that_dies_at_any_write_moves_a_workflow_once_on_redis() {
    die_at_every_write(Some(&Redis::start("").await.unwrap().url())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_chain_goes_on_if_its_worker_dies_between_recording_a_step_and_queueing_the_next() {
    let (store, redis) = (TestDb::postgres().await, Redis::start("").await.unwrap());
    let (proxy, url) = behind_proxy(&redis.url()).await;
    let (starts, queue) = (Starts::default(), connect(&store.url, Some(&redis.url())).await.unwrap());
    let id = queue.dispatch(Chain::of([job("first"), job("gated"), job("last")])).await.unwrap();
    let doomed = starts.work(&connect(&store.url, Some(&url)).await.unwrap());
    starts.until_started("gated").await;
    drop(proxy);
    starts.open_gate();
    until("the step is recorded", async || queue.workflow(id).await.unwrap().unwrap().succeeded == 2).await;
    doomed.abort();

    jobline::testing::advance(&queue, Duration::from_secs(60)).await;
    jobline::testing::drain(&queue, &starts.jobs()).await;
    assert_eq!((starts.attempts("last"), starts.count()), (vec![1], 3));
    assert_eq!(queue.workflow(id).await.unwrap().unwrap().state, State::Succeeded);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_clear_that_is_cut_short_strands_no_recorded_job() {
    let (store, redis) = (TestDb::postgres().await, Redis::start("").await.unwrap());
    let (proxy, url) = behind_proxy(&store.url).await;
    let queue = connect(&store.url, Some(&redis.url())).await.unwrap();
    let ids = queue.dispatch_all([job("queued").tracked(), job("put back").tracked()]).await.unwrap();
    queue.flush().await;
    // As it stands after its worker has died.
    let claimed = query("UPDATE jobline_steps SET state = $1 WHERE id = $2").bind(State::Running).bind(ids[1]);
    claimed.run(queue.db()).await.unwrap();
    let doomed = connect(&url, Some(&redis.url())).await.unwrap();
    let ((), cleared) = tokio::join!(proxy.blow_after(0), doomed.clear("default"));
    assert!(cleared.is_err(), "the clear ended with {cleared:?}");
    assert_eq!(queue.queues().await.unwrap()[0].ready, 0);
    jobline::testing::advance(&queue, Duration::from_secs(120)).await;
    jobline::testing::drain(&queue, &Starts::default().jobs()).await;
    for id in ids {
        assert_eq!(queue.job(id).await.unwrap().unwrap().state, State::Succeeded);
    }
}
