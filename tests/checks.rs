//! What it costs a site to be followed.

use testsite::{Book, Language, Site};

use crate::harness::{Setup, eventually, until};

on_both_setups!(an_unchanged_list_costs_one_conditional_request_and_a_grown_one_only_its_ends);

const EVERY_SECOND: &str = "[follow]\nmin_interval_minutes = 0.01\nmax_interval_minutes = 0.02";

async fn an_unchanged_list_costs_one_conditional_request_and_a_grown_one_only_its_ends(mut setup: Setup) {
    setup.configure(EVERY_SECOND);
    let site = Site::start().await;
    let novel = site.publish(Book { per_page: 5, ..Book::written_in(Language::Chinese, 19) });
    let page = |number| novel.book().list_path(number);
    setup.sync(&novel.url).await.ok();
    site.take_paths();

    let server = setup.serve(&[]).await;
    until("three checks", || site.hits(&page(4)) >= 3).await;
    let mut requests = site.requests().into_iter().filter(|seen| seen.path != "/robots.txt");
    assert!(requests.all(|seen| seen.path == page(4) && seen.header("if-none-match").is_some()));

    novel.edit(|book| book.grow(3));
    let task = eventually("a task for the new chapters", async || {
        let tasks = server.get("/api/tasks").await;
        Some(tasks[0].clone()).filter(|task| task["added"] == 3)
    })
    .await;
    server.book(&task).await.assert_holds(&novel.book());
    assert_eq!((site.hits(&page(2)), site.hits(&page(3))), (0, 0));
}

#[tokio::test]
async fn a_list_that_runs_backwards_is_watched_at_its_first_page() {
    let (mut setup, site) = (Setup::embedded(), Site::start().await);
    setup.configure(EVERY_SECOND);
    let novel = site.publish(Book { per_page: 5, newest_first: true, ..Book::new(14) });
    setup.sync(&novel.url).await.ok();
    site.take_paths();

    let _worker = setup.worker(&[]);
    until("two checks", || site.hits("/book/1/") >= 2).await;
    assert!(site.take_paths().iter().all(|path| path == "/book/1/"));
    novel.edit(|book| book.grow(1));
    until("the new chapter", || site.hits(&novel.chapter_path(15)) > 0).await;
}
