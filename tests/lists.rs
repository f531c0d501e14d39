//! Chapter lists of many pages, and those that mislead or never end.

use std::time::Duration;

use testsite::{Book, Language, Reply, Site};

use crate::harness::Setup;

on_both_setups!(a_list_keeps_its_order_whichever_page_comes_first, a_failing_list_page_is_reported_and_later_mended);

async fn a_list_keeps_its_order_whichever_page_comes_first(setup: Setup) {
    let site = Site::start().await;
    let book = Book { per_page: 10, ..Book::written_in(Language::Chinese, 55) };
    let slow = book.list_path(2);
    site.set(&slow, Reply::html(book.page(&slow).unwrap()).after(Duration::from_secs(1)));
    setup.sync(&site.publish(book.clone()).url).await.ok();
    setup.book().assert_holds(&book);
    assert!((1..=6).all(|page| site.hits(&book.list_path(page)) == 1));
}

#[tokio::test]
async fn a_latest_block_or_a_reversed_list_gives_the_same_book() {
    for language in [Language::English, Language::Chinese, Language::Japanese] {
        for (newest_first, per_page) in [(false, 30), (true, 30), (true, 12)] {
            let (setup, site) = (Setup::embedded(), Site::start().await);
            let novel = site.publish(Book { latest: 3, newest_first, per_page, ..Book::written_in(language, 30) });
            setup.sync(&novel.url).await.ok();
            setup.book().assert_holds(&novel.book());
        }
    }
}

async fn a_failing_list_page_is_reported_and_later_mended(setup: Setup) {
    let site = Site::start().await;
    let book = Book { per_page: 100, ..Book::new(250) };
    let novel = site.publish(book.clone());
    site.set(&book.list_path(3), Reply::status(500));
    setup.sync(&novel.url).await.fails("page 3");
    setup.book().assert_holds(&Book::new(200));

    site.unset(&book.list_path(3));
    setup.sync(&novel.url).await.ok();
    setup.book().assert_holds(&book);
}

#[tokio::test]
async fn a_list_page_that_repeats_an_earlier_one_leaves_the_list_incomplete() {
    for language in [Language::English, Language::Chinese] {
        let (setup, site) = (Setup::embedded(), Site::start().await);
        let book = Book { per_page: 10, ..Book::written_in(language, 25) };
        site.page(&book.list_path(3), book.page(&book.path).unwrap());
        setup.sync(&site.publish(book).url).await.fails("page 3");
        setup.book().assert_holds(&Book::written_in(language, 20));
    }
}

#[tokio::test]
async fn a_list_that_never_ends_stops_at_the_limit() {
    let (mut setup, site) = (Setup::embedded(), Site::start().await);
    setup.configure("[sync]\nmax_list_pages = 6");
    let novel = site.publish(Book { per_page: 5, ..Book::new(500) });
    setup.sync(&novel.url).await.fails("max_list_pages");
    setup.book().assert_holds(&Book::new(30));
    assert_eq!(site.hits(&novel.book().list_path(7)), 0);
}

#[tokio::test]
async fn a_list_of_too_many_chapters_is_refused() {
    let (mut setup, site) = (Setup::embedded(), Site::start().await);
    setup.configure("[sync]\nmax_chapters = 15");
    let novel = site.publish(Book { per_page: 10, ..Book::new(500) });
    setup.sync(&novel.url).await.fails("max_chapters");
    assert!(site.requests().len() < 30);
}

#[tokio::test]
async fn a_chapter_whose_pages_never_end_is_a_gap() {
    let (setup, site) = (Setup::embedded(), Site::start().await);
    let book = Book::written_in(Language::Chinese, 4);
    let stem = book.chapter_path(2).replace(".html", "");
    site.intercept(move |seen| {
        let rest = seen.path.strip_prefix(&stem)?.strip_suffix(".html")?;
        let page = rest.trim_start_matches('_').parse().unwrap_or(1);
        let text = testsite::paragraphs(Language::Chinese, 1000 + page, 8).join("<br>");
        let next = format!("<a href=\"{stem}_{}.html\">下一页</a>", page + 1);
        Some(Reply::html(format!("<h1>第2章 来信</h1><div id=\"content\">{text}</div><p>{next}</p>")))
    });
    assert!(setup.sync(&site.publish(book).url).await.fails("limit of 200 pages").contains("第2章"));
}
