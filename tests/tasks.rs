//! Tasks that are submitted to the API and run by separate workers.

use std::collections::HashSet;
use std::time::Duration;

use reqwest::Method;
use serde_json::Value;
use testsite::{Book, Language, Reply, Site};

use crate::harness::{Server, Setup, eventually, until};
use crate::syncing::chapter_paths;

on_both_setups!(
    a_long_book_arrives_through_two_workers_with_each_page_fetched_once,
    a_worker_that_is_killed_mid_book_loses_nothing,
    a_site_that_asks_for_an_hour_is_left_alone_and_delays_no_other,
    retrying_a_failed_chapter_completes_the_book,
    submitting_again_joins_the_task_and_hurries_its_retries,
    removing_a_novel_cancels_its_sync_and_leaves_no_failed_job,
    one_host_runs_five_tasks_at_once,
    the_host_rate_holds_across_workers_and_books,
);

async fn task_when(server: &Server, id: &str, holds: impl Fn(&Value) -> bool) -> Value {
    eventually("the task to change", async || Some(server.get(&format!("/api/tasks/{id}")).await).filter(&holds)).await
}

async fn assert_completes(server: &Server, id: &str, book: &Book) -> Value {
    let task = server.finished(id).await;
    assert_eq!(task["status"], "completed", "{task}");
    server.book(&task).await.assert_holds(book);
    task
}

/// Makes every page take a moment, so that requests are in flight whenever a fault strikes.
fn slow_down(site: &Site, book: Book) {
    site.intercept(move |seen| Some(Reply::html(book.page(&seen.path)?).after(Duration::from_millis(30))));
}

/// Keeps a long book quick in a debug build.
fn brief(mut book: Book) -> Book {
    book.chapters.iter_mut().for_each(|chapter| chapter.paragraphs.truncate(3));
    book
}

fn numbered(number: usize, chapters: usize) -> Book {
    Book { path: format!("/book/{number}/"), title: format!("Road {number}"), ..Book::new(chapters) }
}

async fn a_long_book_arrives_through_two_workers_with_each_page_fetched_once(setup: Setup) {
    let (server, site) = (setup.serve(&["--no-workers"]).await, Site::start().await);
    let novel = site.publish(brief(Book { per_page: 100, latest: 5, ..Book::written_in(Language::Chinese, 600) }));
    let id = server.submit(&novel.url).await;
    assert_eq!(server.get(&format!("/api/tasks/{id}")).await["status"], "pending");
    assert!(site.requests().is_empty());

    let _workers = [setup.worker(&[]), setup.worker(&[])];
    let task = assert_completes(&server, &id, &novel.book()).await;
    assert_eq!([&task["processed_items"], &task["total_items"], &task["progress_percentage"]], [600, 600, 100]);
    let paths = site.take_paths();
    assert_eq!((paths.len(), HashSet::<String>::from_iter(paths).len()), (606, 606));
}

async fn a_worker_that_is_killed_mid_book_loses_nothing(setup: Setup) {
    let (server, site) = (setup.serve(&["--no-workers"]).await, Site::start().await);
    let novel = site.publish(Book::new(200));
    site.script(&novel.chapter_path(60), [Reply::silence()]);
    let (id, doomed) = (server.submit(&novel.url).await, setup.worker(&[]));
    until("the middle of the book", || site.hits(&novel.chapter_path(60)) > 0).await;
    let _survivor = setup.worker(&[]);
    doomed.kill();
    assert_completes(&server, &id, &novel.book()).await;
}

#[tokio::test]
async fn a_sync_survives_two_killed_workers_and_a_wiped_redis() {
    let (mut setup, site) = (Setup::postgres().await, Site::start().await);
    let redis = setup.own_redis().await;
    let server = setup.serve(&["--no-workers"]).await;
    let novel = site.publish(brief(Book { per_page: 500, ..Book::new(1500) }));
    slow_down(&site, novel.book());
    let mut workers: Vec<_> = (0..4).map(|_| setup.worker(&[])).collect();
    let id = server.submit(&novel.url).await;
    for done in [200, 500] {
        task_when(&server, &id, |task| task["processed_items"].as_u64() >= Some(done)).await;
        workers.pop().unwrap().kill();
    }
    let task = task_when(&server, &id, |task| task["processed_items"].as_u64() >= Some(700)).await;
    assert_eq!((redis.ask("FLUSHALL").await.unwrap().as_str(), task["status"].as_str()), ("OK", Some("processing")));
    assert_completes(&server, &id, &novel.book()).await;
    assert!(chapter_paths(site.take_paths()).len() < 1500 * 12 / 10);
}

async fn a_site_that_asks_for_an_hour_is_left_alone_and_delays_no_other(mut setup: Setup) {
    setup.configure("[fetch]\nconnections = 1");
    let (server, busy, other) = (setup.serve(&["--no-workers"]).await, Site::start().await, Site::start().await);
    let _workers = [setup.worker(&[]), setup.worker(&[])];
    let novel = busy.publish(Book::new(20));
    busy.script(&novel.chapter_path(5), [Reply::retry_after(3600)]);
    let id = server.submit(&novel.url).await;
    let task = task_when(&server, &id, |task| task["waiting"]["reason"] == "site_asked").await;
    let resumes: jiff::Timestamp = task["waiting"]["until"].as_str().unwrap().parse().unwrap();
    assert!((3400..=3601).contains(&resumes.duration_since(jiff::Timestamp::now()).as_secs()), "{task}");

    assert_eq!(server.submit(&novel.url).await, id);
    server.submit(&busy.publish(numbered(2, 3)).url).await;
    let elsewhere = other.publish(Book::new(30));
    assert_completes(&server, &server.submit(&elsewhere.url).await, &elsewhere.book()).await;
    assert_eq!(busy.take_paths().last(), Some(&novel.chapter_path(5)));
}

#[tokio::test]
async fn a_dripping_site_delays_no_other() {
    let (mut setup, dripping, other) = (Setup::embedded(), Site::start().await, Site::start().await);
    setup.configure("[fetch]\ntimeout = 140");
    let server = setup.serve(&[]).await;
    dripping.intercept(|seen| seen.path.ends_with(".html").then(|| Reply::html("a").endless(Duration::from_secs(1))));
    server.submit(&dripping.publish(Book::new(200)).url).await;
    until("the drip", || dripping.requests().len() >= 34).await;
    let novel = other.publish(Book::new(30));
    assert_completes(&server, &server.submit(&novel.url).await, &novel.book()).await;
    assert_eq!(chapter_paths(dripping.take_paths()).len(), 32);
}

async fn retrying_a_failed_chapter_completes_the_book(mut setup: Setup) {
    setup.configure("[sync]\nretries = [0, 0]");
    let (server, site) = (setup.serve(&[]).await, Site::start().await);
    let novel = site.publish(Book::new(10));
    site.set(&novel.chapter_path(4), Reply::status(500));
    let id = server.submit(&novel.url).await;
    let task = server.finished(&id).await;
    assert!(task["status"] == "incomplete" && task["gaps"].to_string().contains("Chapter 4:"), "{task}");
    assert_eq!(site.hits(&novel.chapter_path(4)), 3);
    assert!(setup.run(&["queue", "failed"]).await.ok().contains("chapter-content"));

    site.unset(&novel.chapter_path(4));
    setup.run(&["queue", "retry", "all"]).await.ok();
    assert_completes(&server, &id, &novel.book()).await;
}

async fn submitting_again_joins_the_task_and_hurries_its_retries(mut setup: Setup) {
    setup.configure("[sync]\nretries = [3600]");
    let (server, site) = (setup.serve(&[]).await, Site::start().await);
    let novel = site.publish(Book::new(10));
    site.script(&novel.chapter_path(4), [Reply::status(500)]);
    let id = server.submit(&novel.url).await;
    task_when(&server, &id, |task| task["waiting"]["reason"] == "retry").await;
    novel.edit(|book| book.grow(2));
    assert_eq!(server.submit(&format!("{}?utm_source=x", novel.url)).await, id);
    assert_completes(&server, &id, &novel.book()).await;
}

async fn removing_a_novel_cancels_its_sync_and_leaves_no_failed_job(mut setup: Setup) {
    setup.configure("fetch.connections = 1\nsync.retries = []");
    let (server, site) = (setup.serve(&[]).await, Site::start().await);
    for number in [1, 2] {
        let book = Book { per_page: 10, ..numbered(number, 30) };
        let slow = if number == 1 { book.list_path(2) } else { book.chapter_path(3) };
        site.script(&slow, [Reply::html(book.page(&slow).unwrap()).after(Duration::from_secs(3))]);
        let id = server.submit(&site.publish(book).url).await;
        until("the slow page", || site.hits(&slow) > 0).await;
        let removal = server.request(Method::DELETE, &format!("/api/novels/{number}")).send().await.unwrap();
        assert_eq!(removal.status(), 204);
        assert_eq!(task_when(&server, &id, |task| task["finished_at"].is_string()).await["status"], "cancelled");
    }
    assert_eq!(
        [server.get("/api/failed").await, server.get("/api/novels").await],
        [(); 2].map(|()| Value::Array(vec![]))
    );
}

async fn one_host_runs_five_tasks_at_once(mut setup: Setup) {
    setup.configure("[sync]\nretries = [3600]");
    let (server, site) = (setup.serve(&[]).await, Site::start().await);
    let mut ids = Vec::new();
    for number in 1..=5 {
        let novel = site.publish(numbered(number, 3));
        site.set(&novel.chapter_path(1), Reply::status(500));
        ids.push(server.submit(&novel.url).await);
    }
    let sixth = site.publish(numbered(6, 3));
    let id = server.submit(&sixth.url).await;
    for id in &ids {
        task_when(&server, id, |task| task["waiting"]["reason"] == "retry").await;
    }
    task_when(&server, &id, |task| task["waiting"]["reason"] == "other_tasks").await;
    assert_eq!(site.hits("/book/6/"), 0);

    let cancel = server.request(Method::DELETE, &format!("/api/tasks/{}", ids[0]));
    cancel.send().await.unwrap().error_for_status().unwrap();
    assert_completes(&server, &id, &sixth.book()).await;
    assert_eq!(server.finished(&ids[0]).await["status"], "cancelled");
}

async fn the_host_rate_holds_across_workers_and_books(mut setup: Setup) {
    setup.configure("[fetch]\nrequests_per_second = 10");
    let (server, site) = (setup.serve(&["--no-workers"]).await, Site::start().await);
    let _workers = [setup.worker(&[]), setup.worker(&[])];
    let (long, short) = (site.publish(numbered(1, 400)), site.publish(numbered(2, 10)));
    let began = std::time::Instant::now();
    server.submit(&long.url).await;
    until("the long book to start", || site.hits(&long.chapter_path(5)) > 0).await;
    assert_completes(&server, &server.submit(&short.url).await, &short.book()).await;

    assert_eq!(site.hits(&long.chapter_path(400)), 0, "the short book waited for the long one");
    for (earlier, seen) in site.requests().iter().enumerate() {
        assert!(seen.at - began >= Duration::from_millis(100) * earlier as u32);
    }
}
