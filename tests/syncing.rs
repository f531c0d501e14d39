//! `novelsync sync`, from a URL to a book.

use std::collections::HashSet;
use std::time::Duration;

use rustix::process::Signal;
use testsite::{Book, Language, Reply, Site};

use crate::harness::{Epub, Setup, until};

on_both_setups!(
    a_repeated_sync_fetches_only_what_is_new,
    a_killed_sync_resumes_with_what_is_missing,
    a_chapter_that_always_times_out_is_a_named_gap_until_it_arrives,
    a_busy_site_still_gives_the_whole_book,
);

pub fn chapter_paths(paths: Vec<String>) -> Vec<String> {
    paths.into_iter().filter(|path| path.ends_with(".html")).collect()
}

fn books_in(setup: &Setup) -> Vec<String> {
    let names = std::fs::read_dir(setup.path("")).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.contains(".epub")).collect()
}

#[tokio::test]
async fn a_pasted_url_gives_a_book_named_after_it() {
    let (setup, site) = (Setup::embedded(), Site::start().await);
    let novel = site.publish(Book::new(12));
    let pasted = format!("  {} \n", novel.url.trim_start_matches("http://"));
    assert!(setup.run(&["sync", &pasted]).await.ok().contains("The Salt Road.epub"));
    Epub::open(&setup.path("The Salt Road.epub")).assert_holds(&novel.book());
}

#[tokio::test]
async fn the_demo_needs_no_configuration_and_leaves_the_library_alone() {
    let mut setup = Setup::embedded();
    setup.env.retain(|name, _| name == "HOME");
    setup.run(&["demo"]).await.ok();
    let [name] = &books_in(&setup)[..] else { panic!("one book was expected") };
    assert!(Epub::open(&setup.path(name)).spine.len() >= 24);
    assert!(!setup.path("home").exists());
}

#[tokio::test]
async fn a_private_address_is_refused_by_default() {
    let (mut setup, site) = (Setup::embedded(), Site::start().await);
    setup.configure("[fetch]\nallow_private = []");
    setup.sync(&site.publish(Book::new(3)).url).await.fails("allow_private");
    assert!(site.requests().is_empty());
}

#[tokio::test]
async fn a_missing_or_forbidden_book_fails_with_the_cause_and_no_file() {
    let (setup, site) = (Setup::embedded(), Site::start().await);
    site.page("/robots.txt", "User-agent: *\nDisallow: /book/");
    let novel = site.publish(Book::new(3));
    setup.sync(&site.url("/nothing/")).await.fails("404");
    setup.sync(&novel.url).await.fails("robots.txt");
    setup.run(&["sync", &novel.url, "--out", "config.toml/book.epub"]).await.fails("config.toml");
    assert_eq!((site.take_paths(), books_in(&setup)), (vec!["/nothing/".to_owned()], vec![]));
}

#[tokio::test]
async fn requests_are_a_second_apart_by_default() {
    let (setup, site) = (Setup::embedded(), Site::start().await);
    setup.write("config.toml", "[fetch]\nallow_private = [\"127.0.0.1\"]");
    let began = std::time::Instant::now();
    setup.sync(&site.publish(Book::new(4)).url).await.ok();
    assert_eq!(site.requests().len(), 6);
    for (earlier, seen) in site.requests().iter().enumerate() {
        assert!(seen.at - began >= Duration::from_secs(earlier as u64));
    }
}

async fn a_repeated_sync_fetches_only_what_is_new(setup: Setup) {
    let site = Site::start().await;
    let novel = site.publish(Book::new(30));
    setup.sync(&novel.url).await.ok();
    assert_eq!(chapter_paths(site.take_paths()).len(), 30);

    novel.edit(|book| book.grow(3));
    setup.sync(&novel.url).await.ok();
    let fetched = chapter_paths(site.take_paths());
    assert!((31..=33).all(|position| fetched.contains(&novel.chapter_path(position))) && fetched.len() <= 6);
    setup.book().assert_holds(&novel.book());
}

/// Lets the site answer for its first `served` chapters, and hang on the others.
fn stall_after(site: &Site, book: &Book, served: usize) -> HashSet<String> {
    let stalled: HashSet<_> = (served + 1..=book.chapters.len()).map(|position| book.chapter_path(position)).collect();
    let paths = stalled.clone();
    site.intercept(move |seen| paths.contains(&seen.path).then(Reply::silence));
    stalled
}

async fn a_killed_sync_resumes_with_what_is_missing(mut setup: Setup) {
    setup.configure("[fetch]\nconnections = 8");
    let site = Site::start().await;
    let novel = site.publish(Book::new(5));
    setup.sync(&novel.url).await.ok();
    let earlier = novel.book();

    novel.edit(|book| book.grow(295));
    let missing = stall_after(&site, &novel.book(), 120);
    let sync = setup.spawn(&["sync", &novel.url, "--out", "book.epub"]);
    let hanging = || site.requests().iter().filter(|seen| missing.contains(&seen.path)).count();
    until("every connection to hang", || hanging() >= 8).await;
    sync.kill();
    setup.book().assert_holds(&earlier);

    site.mend();
    let stored: HashSet<_> =
        chapter_paths(site.take_paths()).into_iter().filter(|path| !missing.contains(path)).collect();
    setup.sync(&novel.url).await.ok();
    let fetched = chapter_paths(site.take_paths());
    let again = fetched.iter().filter(|path| stored.contains(*path)).count();
    assert!(again <= 3 && fetched.len() - again == 300 - stored.len(), "{again} of {} again", fetched.len());
    setup.book().assert_holds(&novel.book());
}

#[tokio::test]
async fn an_interrupted_sync_does_not_go_on_behind_the_next_book() {
    let (setup, site) = (Setup::embedded(), Site::start().await);
    let first = site.publish(Book::new(80));
    let second = site.publish(Book { path: "/book/2/".into(), title: "Another Road".into(), ..Book::new(5) });
    stall_after(&site, &first.book(), 10);
    let sync = setup.spawn(&["sync", &first.url]);
    until("a chapter to hang", || site.hits(&first.chapter_path(11)) > 0).await;
    sync.signal(Signal::INT);
    sync.wait().await.fails("resume");

    site.mend();
    setup.sync(&second.url).await.ok();
    assert_eq!(site.hits(&first.chapter_path(80)), 0);
    setup.sync(&first.url).await.ok();
    setup.book().assert_holds(&first.book());
}

#[tokio::test]
async fn a_resumed_sync_goes_at_the_rate_that_is_configured_now() {
    let (mut setup, site) = (Setup::embedded(), Site::start().await);
    setup.configure("[fetch]\nrequests_per_second = 1");
    let novel = site.publish(Book::new(200));
    let sync = setup.spawn(&["sync", &novel.url]);
    until("a chapter", || site.hits(&novel.chapter_path(1)) > 0).await;
    sync.kill();
    setup.configure("[fetch]\nrequests_per_second = 0");
    setup.sync(&novel.url).await.ok();
    setup.book().assert_holds(&novel.book());
}

async fn a_chapter_that_always_times_out_is_a_named_gap_until_it_arrives(mut setup: Setup) {
    setup.configure("[fetch]\ntimeout = 3");
    let site = Site::start().await;
    let novel = site.publish(Book::new(20));
    site.set(&novel.chapter_path(12), Reply::silence());
    let report = setup.sync(&novel.url).await.fails("Chapter 12:");
    assert!(report.contains("timed out") && !report.contains("Chapter 13"), "{report}");
    assert_eq!(site.hits(&novel.chapter_path(12)), 2);
    let mut arrived = novel.book();
    let gap = arrived.chapters.remove(11);
    setup.book().assert_holds(&arrived);
    assert!(setup.book().text().contains(&gap.title) && !setup.book().text().contains(&gap.paragraphs[0]));

    site.unset(&novel.chapter_path(12));
    setup.sync(&novel.url).await.ok();
    setup.book().assert_holds(&novel.book());
}

async fn a_busy_site_still_gives_the_whole_book(setup: Setup) {
    let site = Site::start().await;
    let novel = site.publish(Book { per_page: 40, ..Book::new(100) });
    site.script("/robots.txt", [Reply::retry_after(1)]);
    site.script(&novel.book().list_path(2), [Reply::status(503)]);
    site.script(&novel.chapter_path(7), [Reply::status(503), Reply::retry_after(1), Reply::retry_after(1)]);
    site.script(&novel.chapter_path(50), [Reply::status(509)]);
    site.script(&novel.chapter_path(90), [Reply::status(500)]);
    setup.sync(&novel.url).await.ok();
    setup.book().assert_holds(&novel.book());
}

#[tokio::test]
async fn a_chapter_that_is_always_refused_as_too_many_ends_as_a_gap() {
    let (setup, site) = (Setup::embedded(), Site::start().await);
    let novel = site.publish(Book::new(6));
    site.set(&novel.chapter_path(4), Reply::status(503));
    setup.sync(&novel.url).await.fails("Chapter 4:");
    assert!(site.hits(&novel.chapter_path(4)) <= 7);
}

#[tokio::test]
async fn declared_charsets_decode_exactly_and_an_undeclared_one_is_never_stored() {
    let (setup, site) = (Setup::embedded(), Site::start().await);
    let mut book = Book::written_in(Language::Chinese, 3);
    book.chapters[1].paragraphs.push("他的名字里有一个镕字，很少有人认得。".into());
    let novel = site.publish(book.clone());
    let meta = "<meta charset=\"utf-8\">";
    for (path, header, tag) in [
        (book.list_path(1), "text/html; charset=gbk", ""),
        (book.chapter_path(1), "text/html", "<meta charset=\"gbk\">"),
        (book.chapter_path(2), "text/html; charset=gb2312", meta),
        (book.chapter_path(3), "text/html", ""),
    ] {
        let page = book.page(&path).unwrap().replace(meta, tag);
        site.set(&path, Reply::bytes(header, encoding_rs::GBK.encode(&page).0));
    }
    assert!(setup.sync(&novel.url).await.fails("charset").contains("第3章"));
    assert!(!setup.book().text().contains('\u{fffd}'));

    setup.write("data/rules/mine.toml", "hosts = [\"127.0.0.1\"]\ncharset = \"gbk\"");
    setup.sync(&novel.url).await.ok();
    setup.book().assert_holds(&book);
}

#[tokio::test]
async fn any_title_gives_a_safe_file_of_its_own() {
    let (setup, site) = (Setup::embedded(), Site::start().await);
    let long = "塩".repeat(120);
    let titles = ["../a:b?", "CON", &format!("{long}Vol.9"), &format!("{long}Vol.8"), "Twin", "Twin"];
    for (number, title) in titles.into_iter().enumerate() {
        let novel = site.publish(Book { path: format!("/book/{number}/"), title: title.into(), ..Book::new(3) });
        setup.run(&["sync", &novel.url]).await.ok();
    }
    setup.run(&["sync", &site.url("/book/5/")]).await.ok();
    let names = books_in(&setup);
    assert_eq!(names.len(), titles.len(), "{names:?}");
    assert!(names.iter().all(|name| !name.contains([':', '?']) && !name.starts_with('.') && name != "CON.epub"));
}
