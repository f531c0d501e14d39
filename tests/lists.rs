//! Chapter lists of many pages, and those that mislead.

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
