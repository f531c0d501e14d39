//! Serials that change at their site, and what reaches the reader.

use std::collections::BTreeSet;

use serde_json::Value;
use testsite::{Book, Chapter, Language, Reply, Site};

use crate::harness::{Epub, Setup, eventually, until};

on_both_setups!(
    an_insertion_under_positional_urls_takes_its_place,
    a_shorter_list_and_a_sales_notice_lose_nothing,
    a_followed_serial_updates_itself_and_tells_the_reader,
);

/// The chapters of the first novel.
pub async fn contents(setup: &Setup) -> Vec<Value> {
    setup.run(&["show", "1", "--json"]).await.json()["contents"].as_array().unwrap().clone()
}

async fn an_insertion_under_positional_urls_takes_its_place(setup: Setup) {
    let site = Site::start().await;
    for (path, by_position) in [("/named/", false), ("/numbered/", true)] {
        let retitle = |book: &mut Book| {
            let chapters = book.chapters.iter_mut().zip(1..).filter(|_| by_position);
            chapters.for_each(|(chapter, position)| chapter.title = format!("Chapter {position}"));
        };
        let book = site.publish(Book { path: path.into(), positional: true, ..Book::new(12) });
        book.edit(retitle);
        setup.sync(&book.url).await.ok();
        book.edit(|book| {
            book.chapters
                .insert(1, Chapter { title: "Chapter 2: Ashore".into(), ..Chapter::new(Language::English, 99) })
        });
        book.edit(retitle);
        assert!(setup.sync(&book.url).await.ok().contains("chapters: 13, new: 1, edited: 0"));
        setup.book().assert_holds(&book.book());
    }
}

async fn a_shorter_list_and_a_sales_notice_lose_nothing(setup: Setup) {
    let site = Site::start().await;
    let book = site.publish(Book::new(100));
    book.edit(|book| book.chapters.iter_mut().for_each(|chapter| chapter.date = Some("2026-01-05".into())));
    setup.sync(&book.url).await.ok();
    book.edit(|book| book.grow(1));
    let whole = book.book();
    book.edit(|book| {
        book.chapters.drain(1..60);
        book.chapters[0].date = Some("2026-09-09".into());
        book.chapters[0].paragraphs = [
            "The first volume is now on sale in all good bookshops, and so its chapters have left this site.",
            "Thank you all for a wonderful year. The story goes on from chapter sixty-one.",
        ]
        .map(String::from)
        .into();
    });
    let output = setup.sync(&book.url).await;
    assert!(output.stderr.contains("the earlier text is kept"), "{}", output.stderr);
    output.ok();
    setup.book().assert_holds(&whole);
    assert_eq!(setup.book().text().matches("Removed at the source").count(), 59);
    assert!(!setup.book().text().contains("bookshops"));
    assert_eq!(contents(&setup).await.len(), 101);
}

#[tokio::test]
async fn an_edit_is_stored_beside_the_earlier_version() {
    let (setup, site) = (Setup::embedded(), Site::start().await);
    let book = site.publish(Book::new(6));
    book.edit(|book| book.chapters.iter_mut().for_each(|chapter| chapter.date = Some("2026-01-05".into())));
    setup.sync(&book.url).await.ok();
    let first = book.book();
    book.edit(|book| {
        book.chapters[2].date = Some("2026-02-06".into());
        book.chapters[2].paragraphs[1] = "The ferryman thought better of it and went home.".into();
        book.chapters[4].paragraphs[1] = "Nobody dated this change to the tale.".into();
    });
    assert!(setup.sync(&book.url).await.ok().contains("edited: 1"));
    assert!(setup.run(&["update", "--recheck"]).await.ok().contains("1 edited"));
    setup.sync(&book.url).await.ok();
    setup.book().assert_holds(&book.book());

    let earlier = setup.run(&["revisions", "1", "3", "--json"]).await.json()[0]["id"].to_string();
    assert!(
        setup.run(&["revisions", "1", "3", "--show", &earlier]).await.ok().contains(&first.chapters[2].paragraphs[1])
    );
    setup.run(&["revisions", "1", "3", "--restore", &earlier]).await.ok();
    setup.sync(&book.url).await.ok();
    assert!(setup.book().text().contains(&first.chapters[2].paragraphs[1]));
}

#[tokio::test]
async fn new_chapters_cost_their_pages_and_leave_the_readers_place() {
    let (setup, site) = (Setup::embedded(), Site::start().await);
    let book = site.publish(Book { per_page: 25, ..Book::new(60) });
    setup.sync(&book.url).await.ok();
    let before = setup.book();
    book.edit(|book| book.grow(3));
    site.take_paths();
    assert!(setup.run(&["update"]).await.ok().contains("3 new"));
    let mut pages = site.take_paths();
    pages.retain(|path| path.ends_with(".html"));
    assert!(pages.len() <= 6 && (61..=63).all(|position| pages.contains(&book.chapter_path(position))), "{pages:?}");

    setup.run(&["export", "1", "--out", "book.epub"]).await.ok();
    let identifier = |epub: &Epub| epub.package.lines().find(|line| line.contains("dc:identifier")).unwrap().to_owned();
    assert_eq!(identifier(&setup.book()), identifier(&before));
    assert_eq!(setup.book().spine[..before.spine.len()], before.spine);
}

#[tokio::test]
async fn a_site_that_moves_keeps_its_book_under_the_new_hosts_rules() {
    let (setup, old) = (Setup::embedded(), Site::start().await);
    let new = Site::start_at(([127, 0, 0, 2], 0).into()).await.unwrap();
    let before = old.publish(Book::new(20));
    setup.sync(&before.url).await.ok();
    let after = new.publish(Book { path: "/novel/salt/".into(), positional: true, ..Book::new(22) });
    old.set("/book/1/", Reply::status(301).header("location", &after.url));
    new.set("/robots.txt", Reply::html(format!("User-agent: *\nDisallow: {}", after.chapter_path(22))));
    setup.run(&["update"]).await.fails("robots.txt");
    assert_eq!(new.hits(&after.chapter_path(22)), 0);

    new.unset("/robots.txt");
    setup.sync(&after.url).await.ok();
    setup.book().assert_holds(&after.book());
    let novels = setup.run(&["list", "--json"]).await.json();
    assert_eq!(
        (novels.as_array().unwrap().len(), &novels[0]["url"], &novels[0]["chapters"]),
        (1, &after.url.clone().into(), &22.into())
    );
}

#[tokio::test]
async fn another_book_or_an_empty_list_changes_nothing_and_is_reported() {
    let (mut setup, site, hook) = (Setup::embedded(), Site::start().await, Site::start().await);
    hook.page("/hook", "");
    setup.configure(&format!("[notify]\nwebhook = \"{}\"", hook.url("/hook")));
    let (book, other) = (
        site.publish(Book::new(5)),
        site.publish(Book { path: "/book/2/".into(), title: "Reeds".into(), ..Book::new(3) }),
    );
    setup.run(&["add", &book.url, &other.url]).await.ok();
    let (original, stored) = (book.book(), contents(&setup).await);
    book.edit(|book| {
        (book.title, book.author) = ("The Iron Gate".into(), "Egret".into());
        book.chapters
            .iter_mut()
            .for_each(|chapter| chapter.paragraphs = Chapter::new(Language::English, chapter.id + 500).paragraphs);
    });
    other.edit(|book| book.grow(1));
    let output = setup.run(&["update"]).await;
    assert!(output.stdout.contains("Reeds (id 2): 1 new"), "{}", output.stdout);
    output.fails("another book");
    let kinds: BTreeSet<_> =
        hook.requests().iter().map(|seen| seen.body.parse::<Value>().unwrap()["kind"].to_string()).collect();
    assert_eq!(Vec::from_iter(kinds), ["\"attention\"", "\"new_chapters\""]);
    assert!(setup.run(&["list"]).await.ok().contains("needs attention"));

    book.edit(|book| *book = Book { chapters: Vec::new(), ..original.clone() });
    setup.run(&["update", "salt"]).await.fails("chapter");
    assert_eq!(contents(&setup).await, stored);
    assert_eq!(hook.requests().len(), 2, "one spell of trouble is told once");

    book.edit(|book| *book = Book { title: "The Salt Road, Revised".into(), ..original });
    setup.run(&["update"]).await.ok();
    let list = setup.run(&["list"]).await.ok();
    assert!(list.contains("Revised") && !list.contains("needs attention"), "{list}");
}

async fn a_followed_serial_updates_itself_and_tells_the_reader(mut setup: Setup) {
    let (site, hook) = (Site::start().await, Site::start().await);
    hook.intercept(|_| Some(Reply::html("")));
    hook.script("/secret-topic", [Reply::status(429).header("retry-after", "1")]);
    setup.configure("[follow]\nmin_interval_minutes = 0.02\nmax_interval_minutes = 0.02\n[export]\nfolder = \"shelf\"");
    setup.configure(&format!("[notify]\nwebhook = \"{}\"\nformat = \"discord\"", hook.url("/secret-topic")));
    let book = site.publish(Book { per_page: 10, ..Book::new(25) });
    setup.run(&["add", &book.url]).await.ok();
    let exported = || Epub::open(&setup.path("shelf/The Salt Road.epub"));
    exported().assert_holds(&book.book());

    site.take_paths();
    let worker = setup.worker(&[]);
    let last_page = book.book().list_path(3);
    until("two checks", || site.hits(&last_page) >= 2).await;
    assert!(site.take_paths().iter().all(|path| *path == last_page), "an unchanged novel costs one request");

    book.edit(|book| book.grow(2));
    let told = eventually("the notice", async || hook.requests().into_iter().nth(1)).await;
    assert!(told.body.contains("2 new chapters: Chapter 26"), "{}", told.body);
    until("the export", || exported().text().contains("Chapter 27")).await;
    exported().assert_holds(&book.book());
    assert!(!worker.stop().await.stderr.contains("secret-topic"));
}

#[tokio::test]
async fn a_webhook_that_is_down_fails_no_update_and_shows_no_secret() {
    let (mut setup, site, hook) = (Setup::embedded(), Site::start().await, Site::start().await);
    setup.configure(&format!("[notify]\nwebhook = \"{}\"", hook.url("/secret-topic")));
    let book = site.publish(Book::new(3));
    setup.run(&["add", &book.url]).await.ok();
    book.edit(|book| book.grow(1));
    setup.run(&["update"]).await.ok();
    let failed = setup.run(&["queue", "failed", "--json"]).await.ok();
    assert!(failed.contains("the webhook answered 404") && !failed.contains("secret-topic"), "{failed}");

    setup.configure("[notify]\nwebhook = \"ntfy.test/secret-topic\"");
    assert!(!setup.run(&["list"]).await.fails("notify.webhook").contains("secret-topic"));
}
