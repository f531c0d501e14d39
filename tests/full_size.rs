//! Amounts that take minutes in a debug build. Other tests check the same behaviour with less.
//! Run these with `scripts/test --release --test end-to-end --run-ignored only full_size`.

use std::time::Duration;

use jobline::{Batch, FailedFilter, Jobs, NewJob, Options, Outcome, Queue, Worker};
use testsite::{Book, Language, Site, paragraphs};

use crate::harness::Setup;

fn jobs(count: usize) -> impl Iterator<Item = NewJob> {
    (0..count).map(|_| NewJob::raw("quiet", "0", Options::new()))
}

fn worker(queue: &Queue, outcome: Outcome) -> Worker {
    let jobs = Jobs::new().handle("quiet", Options::new(), move |_| std::future::ready(Ok(outcome.clone())));
    Worker::new(queue, jobs).concurrency(1000).lease(Duration::from_secs(60)).queues(["default"]).stop_when_empty()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes minutes"]
async fn rows_keys_and_metrics_stay_level_over_a_hundred_thousand_jobs() {
    let mut setup = Setup::postgres().await;
    let (redis, queue) = (setup.own_redis().await, setup.queue().await);
    let unfinished = queue.dispatch(Batch::new(jobs(3)).queue("later")).await.unwrap();
    let mut levels = Vec::new();
    for _ in 0..10 {
        queue.dispatch_all(jobs(5000).map(NewJob::tracked)).await.unwrap();
        queue.dispatch(Batch::new(jobs(5000))).await.unwrap();
        worker(&queue, Outcome::Done).run_until(std::future::pending()).await.unwrap();
        setup.run(&["queue", "prune", "--older-than", "0"]).await.ok();
        let mut rows = 0;
        for table in ["steps", "workflows", "keys"] {
            let count = jobline::sql::query(format!("SELECT COUNT(*) FROM jobline_{table}"));
            rows += count.one::<(i64,)>(queue.db()).await.unwrap().0;
        }
        let keys: u32 = redis.ask("DBSIZE").await.unwrap().parse().unwrap();
        levels.push((rows, queue.totals().await.unwrap().len(), keys));
    }
    assert!(levels.iter().all(|level| (level.0, level.1) == (levels[0].0, 1) && level.2 < 20), "{levels:?}");
    assert_eq!(queue.totals().await.unwrap()[0].done, 100_000);
    assert_eq!(queue.workflow(unfinished).await.unwrap().unwrap().pending, 3);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes minutes"]
async fn retrying_300_000_jobs_that_fail_again_at_once_ends_in_little_memory() {
    let setup = Setup::cluster().await.capped_for(100, 3600);
    let (queue, failing) = (setup.queue().await, Outcome::give_up("no"));
    queue.dispatch_all(jobs(300_000)).await.unwrap();
    worker(&queue, failing.clone()).run_until(std::future::pending()).await.unwrap();

    let mut retry = setup.spawn(&["queue", "retry", "all", "--json"]);
    while retry.is_running() {
        worker(&queue, failing.clone()).run_until(std::future::pending()).await.unwrap();
    }
    assert_eq!(retry.wait().await.json()["retried"], 300_000);
    worker(&queue, failing).run_until(std::future::pending()).await.unwrap();
    let kept = queue.count_failed(&FailedFilter::default()).await.unwrap();
    assert_eq!((queue.totals().await.unwrap()[0].failed, kept), (600_000, 300_000));
}

/// What a process holds apart from its program's code. A cap would also count what it has only reserved.
fn own_megabytes(pid: u32) -> Option<u64> {
    Some(jobline::Memory::of(pid)?.own / 1024)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes minutes"]
async fn a_book_of_200_megabytes_syncs_and_exports_in_far_less_memory() {
    let (setup, site) = (Setup::embedded(), Site::start().await);
    let mut book = Book { per_page: 1000, ..Book::new(10_000) };
    for chapter in &mut book.chapters {
        let mut bytes = 0;
        chapter.paragraphs = paragraphs(Language::English, chapter.id as u64, 200);
        chapter.paragraphs.retain(|line| {
            bytes += line.len();
            bytes - line.len() < 20_000
        });
        assert!(bytes >= 20_000);
    }
    let mut sync = setup.spawn(&["sync", &site.publish(book.clone()).url, "--out", "book.epub"]);
    let mut peak = 0;
    while sync.is_running() {
        peak = peak.max(own_megabytes(sync.id()).unwrap_or(0));
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    sync.wait().await.ok();
    println!("the sync held at most {peak} MB");
    assert!((1..120).contains(&peak));
    setup.book().assert_holds(&book);
}
